import json

import pytest

from support.project import write_files

pytestmark = pytest.mark.node


def test_missing_packages_are_installed_once_without_scripts_and_a_project_may_require_itself(project):
    scripts = {"preinstall": f"touch {project.scratch}/ran"}
    package = {"package.json": json.dumps({"name": "curve", "version": "1.0.0", "scripts": scripts})}
    write_files(project.scratch / "curve", package | {"index.js": "module.exports = 3"})
    needs = {"curve": f"file:{project.scratch}/curve", "never-required-by-lib": "0.0.0"}
    files = {
        "package.json": json.dumps({"name": "oref0", "dependencies": needs}),
        "lib/iob.js": "module.exports = () => require('curve') * require('oref0/lib/factor')",
    }
    project.commit("one", files | {"lib/factor.js": "module.exports = 1"}, alone=True)
    project.commit("two", files | {"lib/factor.js": "module.exports = 2"}, alone=True)
    project.record("i.json")
    run = project.compare(a="one", b="two").different(0, 1, "A: 3", "B: 6")
    assert run.text.count("installing curve with npm") == 1
    assert not (project.scratch / "ran").exists()
