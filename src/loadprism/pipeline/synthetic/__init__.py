"""An invented network in southern England whose true components are known."""
