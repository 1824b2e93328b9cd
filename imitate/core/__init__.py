"""The four nouns (Spec, Env, Actor, Episode) and the one loop that joins them."""
