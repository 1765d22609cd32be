import json
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.base.commands import named_files, named_variables, replace_paths
from pytest_orefval.base.json_text import has_more_values
from support.project import write_files


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("sh $T/mk.sh", ["mk.sh"]),
        ('sh "${UNSET:-$T}/none" ${T}/mk.sh', ["mk.sh"]),
        ("cd $T && sh mk.sh", ["mk.sh"]),
        ("cc -include$T/none --config=$T/a.patch -I$T/mk.sh", ["a.patch", "mk.sh"]),
        ("cat $T/*.patch | patch", ["a.patch"]),
        ('sh "$T/my file"', ["my file"]),
        ('make > $T/log 2>>"$T/log"; make | tee -a $T/log; touch $T/log', []),
    ],
)
def test_the_files_that_a_command_reads_are_found_and_those_that_it_writes_are_not(tmp_path, command, names):
    write_files(tmp_path, dict.fromkeys(["mk.sh", "a.patch", "my file", "log"], ""))
    assert sorted(file.name for file in named_files(command, Path("/nowhere"), {"T": str(tmp_path)})) == names


def test_variables_are_found_but_for_those_that_only_say_where_a_log_goes():
    assert named_variables("cd $PWD; cc ${FLAGS:--O} $CC > $LOGS/x") == ["CC", "FLAGS"]


words = st.text("ab /'\"\\;*=", max_size=6) | st.sampled_from(["/old", "/old/x.py", "--from=/old/x"])


@given(st.lists(words, max_size=4))
def test_the_shell_reads_a_rewritten_command_as_before_but_for_the_replaced_paths(arguments):
    def moved(path):
        return Path("/new place", path.relative_to("/old")) if path.is_relative_to("/old") else path

    command = replace_paths(shlex.join(["printf", "%s\\n", "start", *arguments]), {}, moved)
    printed = subprocess.run(command, shell=True, capture_output=True, text=True, check=True).stdout
    expected = ["start", *(word.replace("/old", "/new place") for word in arguments)]
    assert printed.splitlines() == expected


@given(st.lists(st.integers() | st.text(',[{"\\', max_size=30), max_size=12), st.integers(1, 12))
def test_counting_values_is_not_misled_by_text(values, most):
    assert has_more_values(json.dumps(values).encode(), most) is (max(1, len(values)) > most)
