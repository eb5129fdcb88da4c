import hashlib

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


def test_a_failed_download_resumes_and_mends_damage(mirror, tmp_path, capsys):
    url, served, asked = mirror
    last, text = served.popitem()
    with pytest.raises(InputError, match=r"404.*resume"):
        main(["download", "--source", url])
    assert "CC BY-NC-SA" in capsys.readouterr().out

    folder = tmp_path / "cache" / "corpora"
    (folder / "gum/LICENSE.txt").write_text("ter")
    served[last] = text
    asked.clear()
    assert downloads.download_corpora(source=url) == folder
    assert sorted(path.rsplit("/")[-1] for path in asked) == ["LICENSE.txt", "b.rels"]
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES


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
