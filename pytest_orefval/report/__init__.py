"""A comparison's saved result, and the reports made from it. Nothing here knows pytest."""
