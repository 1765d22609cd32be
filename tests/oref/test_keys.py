from pathlib import Path

import pytest

import pytest_orefval

PACKAGE = Path(pytest_orefval.__file__).parent


@pytest.mark.parametrize("key", ['"_type"', '"basalprofile"', '"duration (min)"'])
def test_only_oref_spells_the_keys_of_a_payload(key):
    rooms = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py") if key in file.read_text()}
    assert rooms - {"fixtures", "importing"} == {"oref"}
    assert key == '"duration (min)"' or "importing" not in rooms
