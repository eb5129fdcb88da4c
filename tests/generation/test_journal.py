from cudr.causality.generation.generator import Continuation
from cudr.causality.generation.journal import Journal


def test_a_batch_cut_at_any_byte_counts_as_not_done(tmp_path):
    journal = Journal(tmp_path, "key")
    kept, cut = Continuation(0, " he left", {"a": 0.25}), Continuation(1, " Zoë\n", {})
    journal.add([kept])
    journal.add([cut])
    path = journal.folder / "1.json"
    whole = path.read_bytes().rstrip()
    for length in range(len(whole)):
        for name in (path.name, f".{path.name}.partial"):
            path.with_name(name).write_bytes(whole[:length])
        assert journal.read() == {0: [*kept]}
    journal.add([cut])
    assert journal.read() == {0: [*kept], 1: [*cut]}
