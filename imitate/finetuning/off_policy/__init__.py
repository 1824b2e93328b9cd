"""Off-policy actor-critic: critics learn Q(s, a) from a replay, and the actor satisfies them."""
