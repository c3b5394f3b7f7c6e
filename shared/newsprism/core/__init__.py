"""Events, arrays, files, logging and the failure policy, which every other layer uses."""
