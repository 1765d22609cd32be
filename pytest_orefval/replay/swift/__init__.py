"""This folder turns the LLVM profile counters that the Swift worker sends into the protocol's coverage."""
