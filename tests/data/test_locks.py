import errno
import fcntl

from imitate.data.locks import claim_seed


def test_a_seed_is_taken_only_while_it_is_in_use(tmp_path):
    with claim_seed(tmp_path, 5) as first, claim_seed(tmp_path, 5) as second:
        assert (first, second) == (5, 6)
    with claim_seed(tmp_path, 5) as later:
        assert later == 5


def test_a_file_system_without_locks_can_still_be_recorded_to(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with claim_seed(tmp_path, 5) as seed:
        assert seed == 5
