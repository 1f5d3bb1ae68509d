import shutil
import stat
from pathlib import Path

import pytest

import mergebook
from mergebook.library import downloads
from tests.support.api import ADMIN_KEY
from tests.support.proxy import Proxy


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """The folder of downloads, empty. The kernels' stays where it is."""
    monkeypatch.setattr(downloads, "cache_root", lambda: tmp_path / "cache" / "kernels")
    return tmp_path / "cache" / "models"


@pytest.fixture
def proxy(served, kept, tmp_path, monkeypatch):
    with Proxy(served.url) as running:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MERGEBOOK_URL", running.url)
        monkeypatch.setenv("MERGEBOOK_KEY", ADMIN_KEY)
        yield running


def downloads_through(proxy):
    return sum("/export" in path for _, path in proxy.requests)


def test_an_alias_is_pinned_at_load_and_always_asks(served, proxy):
    first, second = (served.train("moving", texts=[text], vocab_size=257) for text in ("abab", "cdcd"))
    served.set_alias("moving", "prod", 1)
    before = mergebook.load("moving@prod")
    served.set_alias("moving", "prod", 2)
    after = mergebook.load("local/moving@prod")
    assert (before.model_id, before.fingerprint, before.encode("ab")) == (first.model_id, first.fingerprint, [256])
    assert (after.model_id, after.encode("ab")) == (second.model_id, [97, 98])
    proxy.close()
    for unpinned in ("moving@prod", "local/moving", "moving@latest"):
        with pytest.raises(mergebook.Unavailable):
            mergebook.load(unpinned)
    for pinned in ("moving@1", "local/moving@1", "local/moving@v01"):
        assert mergebook.load(pinned).fingerprint == first.fingerprint
    with pytest.raises(mergebook.Unavailable):
        mergebook.load("moving@1", key="of another team")


def test_a_version_is_fetched_once_and_kept_private(proxy, kept):
    for _ in range(2):
        assert mergebook.load("base").model_id == "local/base@1"
    assert downloads_through(proxy) == 1
    assert stat.S_IMODE(kept.stat().st_mode) == 0o700
    for status in (502, 404, 500):  # As gateways answer while the server is away.
        proxy.answers += [(status, {})]
        assert mergebook.load("local/base@1").model_id == "local/base@1"


def test_a_damaged_copy_is_never_used(proxy, kept):
    expected = mergebook.load("base@1").encode("the cat")
    [file] = kept.glob("*.model")
    damaged = file.read_bytes().replace(b"<|end|>", b"<|END|>")
    file.write_bytes(damaged)
    assert mergebook.load("base@1").encode("the cat") == expected
    assert downloads_through(proxy) == 2
    file.write_bytes(damaged)
    proxy.close()
    with pytest.raises(mergebook.Unavailable):
        mergebook.load("base@1")


def test_what_the_server_refuses_does_not_come_from_the_disk(served, proxy, kept):
    model_id = served.train("retired", texts=["efef"], vocab_size=257).model_id
    twin = served.train("retired-twin", texts=["efef"], vocab_size=257).model_id
    assert mergebook.load("retired@1").fingerprint == mergebook.load(twin).fingerprint
    served.delete(model_id)
    with pytest.raises(mergebook.Gone):
        mergebook.load(model_id)
    assert len(list(kept.glob("*.model"))) == 1  # A twin has the same tokens.
    served.delete(twin)
    with pytest.raises(mergebook.Gone):
        mergebook.load(twin)
    assert not list(kept.glob("*.model"))
    proxy.close()
    for spelling in (model_id, "retired@1"):
        with pytest.raises(mergebook.Unavailable):
            mergebook.load(spelling)


def test_a_cache_that_cannot_be_written_is_done_without(proxy, kept):
    kept.parent.touch()
    assert mergebook.load("base@1").model_id == "local/base@1"


def test_a_folder_hides_a_model_only_if_it_holds_a_tokenizer(proxy, model_file):
    Path("base").mkdir()
    assert mergebook.load("base").model_id == "local/base@1"
    shutil.copy(model_file, "base")
    assert mergebook.load("base").model_id is None
    assert mergebook.load("base@1").model_id == "local/base@1"


@pytest.mark.parametrize("source", ["tokenizer.json", "./tokenizer.json", Path("tokenizer.json")])
def test_a_missing_file_is_named(proxy, source):
    with pytest.raises(mergebook.NotFound, match=r"tokenizer\.json.* file"):
        mergebook.load(source)


@pytest.mark.parametrize(
    ("format", "options"),
    [("mergebook", {}), ("huggingface", {}), ("tiktoken", {"pattern": "gpt4", "special_tokens": {"<|end|>": 279}})],
)
def test_what_is_saved_loads(served, tokenizer, tmp_path, format, options):
    tokenizer.save(tmp_path / "saved", format)
    assert (tmp_path / "saved").read_bytes() == served.export("base@1", format)
    text = "the naïve cat<|end|>"
    again = mergebook.load(tmp_path / "saved", **options)
    assert again.encode(text, special="parse") == tokenizer.encode(text, special="parse")


@pytest.mark.parametrize(("options", "cause"), [({"patern": "gpt4"}, "pattern"), ({"pattern": "gpt9"}, "o200k")])
def test_a_wrong_option_is_named(tokenizer, tmp_path, options, cause):
    tokenizer.save(tmp_path / "ranks", "tiktoken")
    with pytest.raises(mergebook.Invalid, match=cause):
        mergebook.load(tmp_path / "ranks", **options)
