import json
import re

import pytest

from pytest_orefval import Pair
from support.nightscout import as_arrays, imported
from support.phone import PREFERENCES, Phone, asking
from support.project import REAL_HOME

pytestmark = [pytest.mark.oref0, pytest.mark.xdist_group("oref0")]

RELEASE = "npm:oref0@0.7.1"


def test_a_day_that_oref0_dosed_gives_its_decisions_again_and_a_wrong_max_iob_is_named(
    project, tmp_path_factory, monkeypatch
):
    cache = tmp_path_factory.getbasetemp() / "oref0-cache"
    monkeypatch.setenv("HOME", str(REAL_HOME))
    with Pair(RELEASE, RELEASE, cache=cache) as pair:
        export = Phone(asking(pair)).live()
    assert sum("units" in row["openaps"]["suggested"] for row in export["devicestatus"]) > 20

    def reproduced(*flags, **changes):
        (settings := project.root / "settings.json").write_text(
            json.dumps(PREFERENCES | {"max_basal": 4} | changes)
        )
        run = imported(
            project.root,
            as_arrays(export),
            f"--settings={settings}",
            f"--rev={RELEASE}",
            f"--cache={cache}",
            *flags,
        )
        some, every = map(
            int, re.search(r"decisions reproduced: (\d+) of (\d+)", run.expect(0, None).text).groups()
        )
        assert any(each["profile"].get("temptargetSet") for each in run.payloads("determineBasal"))
        return some / every, run.text

    assert reproduced("--every=20")[0] >= 0.95
    share, text = reproduced("--every=20", "--to=2025-01-14T16:00", max_iob=1)
    assert share < 0.85
    assert "the setting max_iob, as it was given" in text
