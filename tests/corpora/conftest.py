"""Tiny corpora written for these tests, in each format, and a server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cudr.commands.corpus import main

HEADER = ["doc", "unit1_toks", "unit2_toks", "unit1_txt", "unit2_txt", "dir", "orig_label"]


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that would have been slept between tries."""
    seconds = []
    monkeypatch.setattr("cudr.discourse.retries._sleep", lambda stop, wait: seconds.append(wait))
    return seconds


@pytest.fixture(scope="session")
def write_rels():
    def write(path, rows, document="GUM_test_a", columns=HEADER):
        """Rows are (unit 1, unit 2, dir, label)."""
        lines = ["\t".join(columns)]
        for number, row in enumerate(rows):
            cells = dict(zip(HEADER, (document, f"{number}a", f"{number}b", *row), strict=True))
            lines.append("\t".join(cells.get(column, "_") for column in columns))
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def write_rsd():
    def write(path, units):
        """Units are (text, head, label)."""
        lines = [
            f"{number}\t{text}\t0\t_\t_\t_\t{head}\t{label}\t_\t_\n"
            for number, (text, head, label) in enumerate(units, 1)
        ]
        path.write_text("".join(lines), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def write_pipes():
    def write(folder, text, relations, document="GUM_test_a", encoding="utf-8"):
        """Relations are (type, senses, Arg1's span, Arg2's span)."""
        lines = []
        for kind, senses, arg1, arg2 in relations:
            fields = {0: kind, 14: arg1, 20: arg2, **dict(zip((8, 9), senses, strict=False))}
            lines.append("|".join(fields.get(index, "") for index in range(34)) + "\n")
        for part, content in (("raw", text), ("gold", "".join(lines))):
            path = folder / part / "00" / document
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding=encoding)
        return path

    return write


@pytest.fixture
def build(tmp_path):
    def run(*args, overwrite=True):
        out = tmp_path / "out" / "corpus.jsonl"
        flags = ["--overwrite"] if overwrite else []
        main(["build", "--out", str(out), "--min-originals", "1", *map(str, args), *flags])
        return out

    return run


@pytest.fixture
def serve():
    """Start a server on `answer(path, headers, body) -> (status, bytes[, headers])`."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, content, *headers = answer(self.path, self.headers, body)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                for name, value in dict(*headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *args):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
