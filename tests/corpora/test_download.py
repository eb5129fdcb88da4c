import hashlib
import time
from email.utils import formatdate

import pytest

from cudr.commands.corpus import main
from cudr.discourse.build import standoff
from cudr.discourse.readers import downloads
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint
from cudr.files.tables import read_table

FILES = {"gum/LICENSE.txt": b"terms", "gum/rst/a.rsd": b"units", "stac/b.rels": b"rows"}


@pytest.fixture
def mirror(tmp_path, monkeypatch, serve):
    manifest = tmp_path / "files.csv"
    rows = [f"{name},{hashlib.sha256(text).hexdigest()[:16]}\n" for name, text in FILES.items()]
    manifest.write_text("file,sha256\n" + "".join(rows))
    monkeypatch.setattr(downloads, "MANIFEST", manifest)
    served, asked = {}, []
    for name, text in FILES.items():
        corpus, rest = name.split("/", 1)
        served[f"/{downloads.RELEASES[corpus].folder}/{rest}"] = text

    def answer(path, headers, body):
        asked.append(path)
        return (200, served[path]) if path in served else (404, b"")

    return serve(answer), served, asked


def test_a_failed_download_resumes_and_a_changed_file_goes_only_with_overwrite(
    mirror, tmp_path, capsys
):
    url, served, asked = mirror
    last, text = served.popitem()
    with pytest.raises(InputError, match=r"404.*resume"):
        main(["download", "--source", url])
    assert "CC BY-NC-SA" in capsys.readouterr().out

    folder = tmp_path / "cache" / "corpora"
    (folder / "gum/LICENSE.txt").write_text("ter")
    served[last] = text
    asked.clear()
    with pytest.raises(InputError, match=r"LICENSE\.txt was changed.*--overwrite"):
        downloads.download_corpora(source=url)
    assert asked == []
    main(["download", "--source", url, "--overwrite"])
    assert sorted(path.rsplit("/")[-1] for path in asked) == ["LICENSE.txt", "b.rels"]
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES


@pytest.fixture
def limited(mirror, serve):
    """A mirror that answers its first requests for one file with `replies`."""

    def start(*replies):
        script = list(replies)
        return serve(
            lambda path, *_: (
                script.pop(0) if script and path.endswith("b.rels") else (200, mirror[1][path])
            )
        )

    return start


def used_up(seconds):
    return {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + seconds)}


def test_a_rate_limit_is_waited_out_however_it_is_told(limited, waits, tmp_path):
    url = limited(
        (429, b""),
        (403, b"You have exceeded a secondary rate limit"),
        (429, b"", {"Retry-After": "90"}),
        (403, b"", {"Retry-After": formatdate(time.time() + 200, usegmt=True)}),
        (403, b"", used_up(300)),
    )
    downloads.download_corpora(tmp_path, url)
    assert waits == pytest.approx([1, 2, 90, 200, 300], rel=0.1)
    assert (tmp_path / "stac/b.rels").read_bytes() == b"rows"


def test_a_long_rate_limit_is_named_with_its_end_and_a_plain_403_is_none(limited, waits, tmp_path):
    with pytest.raises(InputError, match=r"403, a rate limit.*in 50 minutes"):
        downloads.download_corpora(tmp_path, limited((403, b"", used_up(3000))))
    with pytest.raises(InputError, match=r"\(status 403\)"):
        downloads.download_corpora(tmp_path, limited((403, b"Forbidden")))
    assert waits == []
    with pytest.raises(InputError, match="429, a rate limit"):
        downloads.download_corpora(tmp_path, limited(*[(429, b"")] * 50))
    assert sum(waits) > 600


def test_other_content_is_refused_and_not_kept(mirror, tmp_path):
    url, served, _ = mirror
    served[list(served)[-1]] = b"other rows"
    with pytest.raises(InputError, match="checksum"):
        downloads.download_corpora(tmp_path / "corpora", url)
    assert list((tmp_path / "corpora/stac").iterdir()) == []


def test_a_build_without_paths_reads_the_cache(mirror, build):
    downloads.download_corpora(source=mirror[0])
    with pytest.raises(InputError, match=r"a\.rsd: line 1"):
        build()


def test_the_manifest_lists_every_document_that_is_pointed_into():
    names = {row["file"] for row in read_table(downloads.MANIFEST, ["file"]).rows}
    for framework, document, *_ in standoff.shipped_entries():
        assert framework == "sdrt" or f"gum/rst/dependencies/{document}.rsd" in names


def test_the_manifest_matches_the_real_corpora(outside):
    rows = read_table(downloads.MANIFEST, ["file", "sha256"]).rows
    assert [content_fingerprint(outside / row["file"]) for row in rows] == [
        row["sha256"] for row in rows
    ]
