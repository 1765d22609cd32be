"""Judge the schedules of jet-lag planners against the hard facts of an itinerary."""
