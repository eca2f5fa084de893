"""Tests against real peers, run by `make interop`."""
