"""A person shows a robot what to do: with a leader arm, or by taking it by the hand."""
