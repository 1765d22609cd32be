"""Beside the plugins that people really have."""

from support.project import BERLIN


def test_coverage_works_with_the_default_number_of_jobs(project, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS")
    project.record("x.json")
    project.pytester.makepyfile(own="def one(): return 1", test_own="import own\ndef test_own(): own.one()")
    project.compare_in_a_process("--cov=own").equivalent(1, "2 passed", "100%\n")


def test_a_timeout_raised_through_our_frames_quotes_no_record(project, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS")
    record = project.record("x.json", BERLIN, B="time.sleep(600)", note="PRIVATE")
    project.pytester.makepyfile(test_own=f"def test_own(orefval_pair): orefval_pair.replay({str(record)!r})")
    options = ("-n0", "--timeout=1", "--showlocals", "--tb=long", "--junitxml=report.xml")
    run = project.compare_in_a_process(project.use_puppet(), *options)
    assert (run.code, run.text.count("Timeout") > 1) == (2, True), run
    assert "PRIVATE" not in run.text + (project.root / "report.xml").read_text()
