"""The demo: a shock and the crisis of 2008 through the whole service, with no broker or network."""
