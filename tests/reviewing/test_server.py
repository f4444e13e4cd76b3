import urllib.parse

import pytest

import leafjax
from leafjax.api.review import serving
from leafjax.io.origins import photos_of, read_origins


def test_only_the_page_itself_is_answered(results, client):
    with serving(results) as address:
        page, parts = client(address), urllib.parse.urlsplit(address)
        assert parts.hostname == "127.0.0.1" and page.fetch(address)[0] == 200
        assert page.fetch(address, Host="localhost:9000", Origin="http://localhost:9000")[0] == 200
        for path in ("/", "/api/rows", f"/x{parts.path[1:]}api/rows"):
            assert page.fetch(f"http://{parts.netloc}{path}")[0] == 403
        assert page.fetch(address, Host="example.org")[0] == 403
        assert page.fetch(f"{address}api/learn", {}, Origin="http://example.org")[0] == 403
        for path in ("../server.py", "%2e%2e/server.py", "api/rows/..%2fcounts.csv/image"):
            assert page.fetch(address + path)[0] == 404
        assert page.fetch(f"{address}api/learn", b"", **{"Content-Length": "3000000"})[0] == 413
        assert page.save("a_1.png", points=[[1, "x"]])[0] == 400
        assert "Only the server" in page.save("a_1.png", state="drawn")[1]
        with pytest.raises(leafjax.LeafjaxError, match="under review already"), serving(results):
            pass
    assert not (results / "corrections.jsonl").exists()


def test_what_is_missing_is_named(results, tmp_path, exit_status, capsys):
    assert exit_status("review", tmp_path / "photos") == 2
    assert "add --out RESULTS" in capsys.readouterr().err
    (tmp_path / "photos").rename(tmp_path / "elsewhere")
    assert exit_status("review", results) == 2
    assert "Give --images DIR" in capsys.readouterr().err


def test_a_name_in_the_table_leads_to_no_file_outside_the_photos(results, tmp_path):
    (tmp_path / "other.png").write_bytes((tmp_path / "photos/a_1.png").read_bytes())
    for name in ("../other.png", str(tmp_path / "other.png")):
        assert name not in photos_of(read_origins(results), [name])
