import pytest

from support.nightscout import (
    as_arrays,
    export,
    imported,
    importing,
    profile,
    status,
    treatment,
    with_settings,
)

TRIOS = """\ufeffSetting Category,Subcategory,Setting Name,Value,Unit
Metadata,,Export Date,"Jan 15, 2025 at 6:00:00 AM",
Devices,,Insulin Type,Lyumjev,
Therapy,Units and Limits,Maximum Insulin on Board (IOB),6.5,U
Therapy,Units and Limits,Minimum Safety Threshold,3.9,mmol/L
Algorithm,Autosens,Autosens Max,140,%
Algorithm,SMB,Enable SMB With COB,Enabled,
Algorithm,Dynamic Settings,Dynamic ISF,Sigmoid,
Override Presets,Long run,Basal Rate Adjustment,80%,
Override Presets,Long run,Target,7.2,mmol/L
Override Presets,Long run,SMB,Disabled,
Override Presets,Long run,Affects,ISF,
"""
TOML = """
max_iob = 6.5
threshold_setting = 70
autosens_max = 1.4
enableSMB_with_COB = true
useNewFormula = true
sigmoid = true
curve = "ultra-rapid"
[overrides."long RUN"]
overridePercentage = 80
overrideTarget = 7.2
smbIsOff = true
isf = true
"""
RUN = treatment(30, "Exercise", duration=60, notes="Long run", enteredBy="Trio")


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"max_iob": "6", "maxBasal": 3.5, "enableUAM": true, "max_iobb": 1}',
        'MAX_IOB = 6\r\nmax_basal = 3.5\r\nenableUAM = "True"\r\nmax_iobb = 1',
    ],
)
def test_settings_give_what_an_export_lacks(tmp_path, text):
    (settings := tmp_path / "settings").write_text(text)
    run = imported(tmp_path, as_arrays(export()), f"--settings={settings}", "--every=20")
    assert {"max_iob": 6, "max_basal": 3.5, "enableUAM": True}.items() <= run.last("iob")["profile"].items()
    run.expect(0, None, "max_iobb (did it mean max_iob?)", "iob 9")
    assert "max_iob = " not in run.text


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"max_iob": "six"}', "`max_iob` is no number"),
        ("enableUAM = 3", "true or false"),
        ("max_iob: 6", "write JSON"),
        ('{"a": 1}', "no setting"),
        ("", "no setting"),
        (TRIOS.replace(",Value", ""), "lacks Trio's column `value`"),
        (TRIOS.replace("6.5", ""), "max_iob has no value"),
    ],
)
def test_bad_settings_stop_the_import(tmp_path, text, why):
    (settings := tmp_path / "settings").write_text(text)
    imported(tmp_path, as_arrays(export()), f"--settings={settings}").refused(why)


@pytest.mark.parametrize(
    "saved",
    [
        TRIOS,
        TRIOS[1:].replace("\n", "\r\n").encode("utf-16"),
        TRIOS.replace(",", ";").replace(".", ",").upper(),
        "Table 1\n"
        + "\n".join(",".join(line.split(",")[::-1]) for line in TRIOS[1:].replace('"', "").splitlines()),
        TOML,
    ],
    ids=range(5),
)
def test_trios_csv_gives_the_settings_and_an_override_however_it_is_saved(tmp_path, saved):
    payload = importing(tmp_path, with_settings(tmp_path, saved), treatments=[RUN]).last("autosens")
    wanted = {"max_iob": 6.5, "threshold_setting": 70, "autosens_max": 1.4, "enableSMB_with_COB": True}
    assert (wanted | {"sigmoid": True, "insulinPeakTime": 55}).items() <= payload["profile"].items()
    override = {"useOverride": True, "overridePercentage": 80, "overrideTarget": 130, "smbIsOff": True}
    assert (override | {"isf": True, "cr": False, "isfAndCr": False}).items() <= payload[
        "trioCustomOrefVariables"
    ].items()
    assert payload["trioCustomOrefVariables"]["currentTDD"] == 42.5


def test_the_preset_in_the_profile_of_the_time_outranks_todays(tmp_path):
    then = profile() | {"overridePresets": [{"name": "Long run", "percentage": 60}]}
    run = importing(tmp_path, with_settings(tmp_path, TOML), treatments=[RUN], profile=[then])
    variables = run.last("meal")["trioCustomOrefVariables"]
    assert (variables["overridePercentage"], variables["overrideTarget"], variables["smbIsOff"]) == (
        60,
        0,
        True,
    )
    assert "trioCustomOrefVariables" not in run.payloads("meal")[0]


def test_a_history_with_microboluses_needs_their_switch(tmp_path):
    rows = {"treatments": [treatment(70, "SMB", insulin=0.2)]}
    run = importing(tmp_path, with_settings(tmp_path, "max_iob = 6"), **rows)
    assert not run.refused("has microboluses (1)", "enableSMB_always = true").folder.exists()
    importing(tmp_path, with_settings(tmp_path, "enableSMB_always = false"), **rows).expect(0, None)


def test_uploaded_preferences_serve_from_their_time_unless_the_user_gives_others(tmp_path):
    def uploaded(minutes_ago, **preferences):
        return status(
            minutes_ago, "openaps://rig", more={"preferences": {"pushover": "SECRET", **preferences}}
        )

    rows = [
        uploaded(120, max_iob=3),
        uploaded(60, max_iob=5, enableSMB_always=True),
        uploaded(0, max_iob="x"),
    ]
    run = imported(tmp_path, as_arrays(export(devicestatus=rows)))
    assert [(each["profile"]["max_iob"], each["profile"]["enableUAM"]) for each in run.payloads("iob")] == [
        (3, True),
        (5, True),
        (5, True),
    ]
    run = importing(tmp_path, with_settings(tmp_path, "max_iob = 1"), devicestatus=rows)
    assert run.expect(0, None, "the app last uploaded another max_iob").last("iob")["profile"]["max_iob"] == 1
