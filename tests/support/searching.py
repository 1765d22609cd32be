"""A small algorithm to search, and changes to it that ordinary records miss."""

import json

DOSING = """
def determineBasal(payload):
    profile, glucose = payload["profile"], payload["glucose"][0]["sgv"]
    rate, reason = 1, "as scheduled"
    if glucose > 150:
        rate, reason = 2, "high"
    # CHANGE
    return {"rate": rate, "duration": 30, "reason": reason, "deliverAt": payload["clock"]}

def iob(payload):
    return {"boluses": sum(event["_type"] == "Bolus" for event in payload["history"])}

def meal(payload):
    return {"carbs": sum(entry["carbs"] for entry in payload["carbs"])}

def autosens(payload):
    return {"ratio": payload["profile"]["autosens_max"]}

def makeProfile(payload):
    return {"max_iob": payload["preferences"]["max_iob"]}
"""


def changed(*lines):
    return DOSING.replace("# CHANGE", "\n    ".join(lines))


NEW_SETTING = changed('if profile.get("eager_mode", False):', "    rate = 3")
DOSES = "--function=determineBasal"


def branch(project, source, base=DOSING):
    project.commit("dev", {"oref.py": base})
    project.commit("topic", {"oref.py": source})


def search(project, *flags, output="found", a="dev", b="topic"):
    return project.orefval("search", a, b, f"--output={output}", "--jobs=1", "--quiet", *flags)


def findings(folder):
    records = [json.loads(file.read_bytes()) for file in sorted(folder.glob("finding-*.json"))]
    return [record[f"{record['function']}Input"] for record in records]
