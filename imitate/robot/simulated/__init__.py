"""A simulated arm behind the topics of a real one, to rehearse on."""
