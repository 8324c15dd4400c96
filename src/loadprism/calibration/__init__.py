"""The known-answer study, and the gate that it puts on every card."""
