"""A person, a pump and a sensor live through a day under a controller. It is no model to dose by."""
