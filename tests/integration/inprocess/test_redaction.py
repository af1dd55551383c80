import io
import json
import os
import random
import re
import sys
import types

import flask
import gunicorn.config
import gunicorn.http
import gunicorn.http.wsgi
import pytest

from frametap import Config, capture

CARD = "4111111111111111"
TOKEN = "fake-token-123"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJlLWJ5dGVz"
BODY = json.dumps({"id": "o-17", "payment": {"card": CARD}, "note": CARD, "coupon": "BULK"})
REQUEST = (
    f"POST /checkout HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {TOKEN}\r\n"
    f"X-Tenant: acme\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}"
).encode()


def everything(**values):
    return repr(capture(**values).entries)


@pytest.mark.parametrize(
    "name",
    [
        *("db_password", "x-api-key", "accessToken", "HTTP_AUTHORIZATION", "PGPASSWORD", "pwd"),
        *("Set-Cookie", "clientSecret", "AWS_SECRET_ACCESS_KEY", "STRIPE_KEY", "password2", "cvv"),
        *(
            "csrftoken",
            "privateKeyPEM",
            "refresh_tokens",
            "db_pass",
            "APIKey",
            "session_id",
            "auth",
        ),
    ],
)
def test_secret_names(name):
    for values in [
        {name: "hunter2"},
        {"v": [{"nested": {name: "hunter2"}}]},
        {"v": {name.encode(): b"hunter2"}},
        {"v": types.SimpleNamespace(**{name: "hunter2"})},
        {"v": [(name, "hunter2")]},
        {"v": [[name.encode(), b"hunter2"]]},
        {"v": ["serve", f"--{name}", "hunter2"]},
        {"v": {"name": name, "value": "hunter2"}},
        {"name": name, "value": "hunter2"},
        {"v": json.dumps({name: "hunter2"})},
    ]:
        text = everything(**values, neighbour="visible")
        assert "hunter2" not in text
        assert "visible" in text


@pytest.mark.parametrize(
    "name",
    [
        "author",
        "tokenizer",
        "secretary",
        "token_type",
        "passed",
        "key",
        "shipping",
        "auth_user",
        "CACHE_KEY",
        "mapping",
    ],
)
def test_harmless_names(name):
    assert capture(**{name: "visible"}).values == {name: "visible"}


def test_counts_and_flags_under_secret_names_stay():
    values = {"max_tokens": 5, "token_count": 7, "password": None, "has_password": True}
    assert capture(**values).values == values
    assert capture(pin=1234).values == {"pin": "<int, redacted: name>"}


# What is between « and » is secret.
TEXTS = [
    "paid with «4111111111111111» today",
    "12 «4111 1111 1111 1111» 12 25",
    "«5500-0000-0000-0004», «378282246310005», «3782 822463 10005»",
    f"got «{JWT}» from é",
    "sent Bearer «abc.DEF-123» to them",
    "with Basic «dXNlcjpwYXNz» too",
    "BEARER «abc» and bearer «def»",
    *(
        f"a «{prefix}{'q' * 20}» b"
        for prefix in ["sk-", "rk_live_", "gho_", "github_pat_", "glpat-", "xoxb-"]
    ),
    *(f"a «{prefix}{'Q' * 16}» b" for prefix in ["AKIA", "ASIA", "AIza"]),
    "-----BEGIN RSA PRIVATE KEY-----«\nMIIEow\nIBAAKC\n»-----END RSA PRIVATE KEY-----",
    "postgres://app:«p@ss:w0rd»@db:5432/shop",
    "redis://:«a/b#c»@cache/0",
    '{"user": "al", "password": "«a \\"b\\" c»", "n": 1}',
    '{"pin":«1234»,"secret":«{"a":"}"}»,"n":1}',
    '"{\\"password\\": \\"«hunter2»\\", \\"n\\": 1}"',
    '[{"name": "DB_PASSWORD", "value": "«hunter2»"}, {"name": "PORT", "value": "80"}]',
    "user=al&password=«a%26b&c!»&next=/",
    "/login?user%5Bpassword%5D=«hunter2»&n=1",
    "q=%7B%22password%22%3A+%22«hunter2»%22%7D",
    "failed: password=«hunter2» for alice",
    "[db]\npassword = «two words»\nhost = db",
    "Host: shop\r\nCookie: «a=b; c=d»\r\nAccept: */*",
    "Login(user='al', password='«a b»', n=1)",
    "[(b'host', b'shop'), (b'cookie', b'«a=b»')]",
    "Command '['db', '--password', '«hunter2»']' failed",
    "db --password «hunter2» --api-key=«abc» -v",
    "<user>al</user><password>«hunter2»</password>",
    'Content-Disposition: form-data; name="password"\r\n\r\n«hunter2»\r\n--edge',
]


@pytest.mark.parametrize("marked", TEXTS)
def test_only_the_secret_part_of_a_text_is_masked(marked):
    text = re.sub("[«»]", "", marked)
    expected = re.sub("«[^»]*»", "<redacted>", marked)
    assert capture(v=text).values == {"v": expected}
    assert capture(v=text.encode()).values == {"v": expected.encode()}
    error = {"v": "<ValueError, 1 field>", "v.args[0]": expected}
    assert capture(v=ValueError(text)).values == error
    for indent in range(40):  # Long texts are searched in blocks.
        before, after = "." * indent + "\n", "\n" + "." * (indent % 3 * 20)
        assert capture(v=before + text + after).values == {"v": before + expected + after}
    assert capture(v={text: None}).values == {"v[<str #0>]": None}


@pytest.mark.parametrize("marked", TEXTS)
def test_a_secret_that_straddles_the_string_limit(marked):
    padding = "." * 9 + "\n"
    text = padding + re.sub("[«»]", "", marked)
    expected = padding + re.sub("«[^»]*»", "<redacted>", marked)
    for limit in range(8, len(text)):
        with Config(max_string=limit):
            kept = capture(v=text).values["v"].rpartition("... <")[0]
        assert expected.startswith(kept)


@pytest.mark.parametrize(
    "text",
    [
        *("4111111111111112", "1700000000000", "0.4111111111111111", "2024-01-02T03:04:05+00:00"),
        *("http://shop:8080/a@b", "https://al@shop/x", "http://[::1]:80", "Basic shipping"),
        *("missing bearer token", "task-0123456789abcdefgh", "max_tokens=5&author=al"),
        *('{"password": null, "token_type": "bearer"}', "token.py:12 in main"),
        "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
    ],
)
def test_harmless_text_stays(text):
    assert capture(v=text).values == {"v": text}


def test_a_card_number_in_any_type():
    for value in [int(CARD), float(CARD), {int(CARD): 1}, {(1, CARD): 1}, bytearray(CARD.encode())]:
        assert CARD[:8] not in everything(v=value)


def test_many_secrets_in_one_text():
    pairs = [f"n{i} token=s3cr3t{i}" for i in range(900)]
    with Config(max_string=20_000):
        assert "n99 token=<redacted>" in everything(v=" ".join(pairs[:100]))
        assert "s3cr3t" not in everything(v=" ".join(pairs))


@pytest.mark.parametrize(
    "secret", ["x", "abc", "hunter2", " ".join(map(str, range(1000, 1030))), "pässwörd"]
)
def test_a_secret_under_a_second_name(secret):
    for values in [{"copy": secret, "password": secret}, {"password": secret, "copy": secret}]:
        assert capture(**values).values["copy"] == "<str, redacted: copy>"
    if len(secret) > 1:
        snap = capture(error=KeyError(f"no [{secret}] here"), keys={secret: 1}, password=secret)
        assert snap.values["error.args[0]"] == "no [<redacted>] here"
        assert snap.values["keys[<str #0>]"] == 1


def test_copies_of_objects_numbers_and_parts():
    credentials = {"user": "al", "inner": {"phrase": "open sesame"}}
    values = capture(
        same=credentials,
        inner=credentials["inner"],
        phrase="say open sesame",
        user="al",
        number=4321,
        message="not 4321",
        bare=TOKEN,
        tail=f"seen {JWT[30:]}",
        credentials=credentials,
        pin=4321,
        raw=f"Authorization: Bearer {TOKEN}",
        jwt=JWT,
    ).values
    assert [*values.values()][:8] == [
        *("<dict, redacted: copy>", "<dict, redacted: copy>", "say <redacted>", "al"),
        *("<int, redacted: copy>", "not <redacted>", "<str, redacted: copy>", "seen <redacted>"),
    ]


def test_a_read_only_view_of_secrets():
    view = types.MappingProxyType({"n": 1})
    assert capture(copy=view, secrets=view).entries["copy"].redacted == "copy"


def test_a_copy_that_straddles_the_string_limit():
    for limit in range(10, 20):
        with Config(max_string=limit):
            assert "Z" not in everything(copy="........ Z1Z2Z3Z4Z5 ...", password="Z1Z2Z3Z4Z5")


def test_more_secrets_than_can_be_remembered():
    users = [[{"password": f"{i:02}{j:02}-s3cr3t"} for i in range(30)] for j in range(20)]
    assert "s3cr3t" not in everything(copy=users[-1][-1]["password"], users=users)


def test_the_working_folder_is_not_hidden_everywhere(monkeypatch):
    monkeypatch.setenv("PWD", "/srv/shop")
    monkeypatch.setenv("SHOP_TOKEN", "hunter2")
    with Config(max_items=1000):
        text = everything(environ=os.environ, file="/srv/shop/app.py")
    assert "hunter2" not in text
    assert "/srv/shop/app.py" in text


def assert_only_neighbours(text):
    assert TOKEN[-6:] not in text
    assert CARD[:8] not in text
    assert "acme" in text


def test_raw_requests():
    for value in [REQUEST, bytearray(REQUEST), memoryview(REQUEST), io.BytesIO(REQUEST)]:
        text = everything(v=value)
        assert_only_neighbours(text)
        assert "BULK" in text


def test_a_request_cut_into_two_chunks_anywhere():
    secrets = [(REQUEST.index(s.encode()), s) for s in (TOKEN, CARD)]
    secrets.append((REQUEST.rindex(CARD.encode()), CARD))
    for cut in range(1, len(REQUEST)):
        head, tail = everything(v=REQUEST[:cut]), everything(v=REQUEST[cut:])
        for start, secret in secrets:
            assert secret not in head + tail
            if start + 7 <= cut < start + len(secret):
                assert secret[:7] not in head, cut
            if start < cut <= start + len(secret) - 4:
                assert secret[-4:] not in tail, cut


@pytest.mark.parametrize("chunks", [[REQUEST], REQUEST.partition(b"\r\n\r\n")])
def test_no_frame_of_gunicorn_flask_or_json_shows_a_secret(chunks):
    app = flask.Flask("shop")

    @app.post("/checkout")
    def checkout():
        body = flask.request.get_json(force=True)
        return {"id": body["id"], "scheme": flask.request.authorization.type}

    def serve():
        config, peer = gunicorn.config.Config(), ("127.0.0.1", 1)
        request = next(gunicorn.http.RequestParser(config, chunks, peer))
        _, environ = gunicorn.http.wsgi.create(request, None, peer, peer, config)
        return b"".join(app(environ, lambda *_: None))

    def on_event(frame, event, result):
        if event in ("call", "return"):
            snap = capture(**{**frame.f_locals, "@return": result})
            texts[frame.f_code.co_name] = texts.get(frame.f_code.co_name, "") + repr(snap)

    texts = {}
    serve()  # The first request compiles routes, in thousands of calls.
    sys.setprofile(on_event)
    try:
        answer = serve()
    finally:
        sys.setprofile(None)
    assert json.loads(answer) == {"id": "o-17", "scheme": "bearer"}
    assert [name for name, text in texts.items() if TOKEN in text or CARD in text] == []
    assert "acme" in texts["wsgi_app"] and "acme" in texts["parse"] and "BULK" in texts["loads"]


def test_users_add_names_and_types():
    class Vault:
        pass

    class Safe(Vault):
        pass

    with Config(redact_names=["date_of_birth"], redact_types=[f"{__name__}.Va*", "bytes"]):
        snap = capture(
            userDateOfBirth="x", form="date-of-birth=1990", safe=Safe(), raw=b"y", date=1
        )
    assert [entry.redacted for entry in snap.entries.values()] == [
        *["name"] * 2,
        *["type"] * 2,
        None,
    ]


def test_revealing_a_name_leaves_shapes_and_added_names_hidden():
    with Config(reveal_names=["page_token", "pin"], redact_names=["pin"]):
        assert capture(pageToken="p2").values == {"pageToken": "p2"}
        assert capture(page_token=CARD).entries["page_token"].redacted == "shape"
        assert capture(pin="1").entries["pin"].redacted == "name"


def test_naming_a_path_does_not_reveal_it():
    with Config(capture=["credentials['a']"]):
        assert capture(credentials={"a": 1}).values == {"credentials": "<dict, redacted: name>"}


@pytest.mark.parametrize(
    "pattern",
    [r"a\d{2,3}", r"(?i)B[^a\s]+", r"(ab|b1)*2", r"(a*)*b", r"a.?1{2}", r"[1-2b]{3,}|a a", r"\w\W"],
)
def test_patterns_hide_what_python_would_match(pattern):
    rng = random.Random(pattern)
    with Config(redact_patterns=[pattern]):
        for _ in range(200):
            text = "".join(rng.choices("ab12 ", k=5))
            spans = [(i, j) for j in range(6) for i in range(j) if re.fullmatch(pattern, text[i:j])]
            hidden = [any(i <= at < j for i, j in spans) for at in range(5)]
            marked = "".join("#" if hide else c for c, hide in zip(text, hidden))
            expected = (
                "<str, redacted: pattern>" if all(hidden) else re.sub("#+", "<redacted>", marked)
            )
            assert capture(v=text).values == {"v": expected}


def test_patterns_have_anchors_and_never_backtrack():
    with Config(redact_patterns=[r"\bid\d$", r"^x", r"(a+)+b"], max_string="64KB", max_size="1MB"):
        assert capture(v="x id1 x id2").values == {"v": "<redacted> id1 x <redacted>"}
        assert capture(v="a" * 60_000).values == {"v": "a" * 60_000}


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("redact_patterns", "(a", r"expected '\)' at column 3"),
        ("redact_patterns", r"(a)\1", "no backreferences"),
        ("redact_patterns", "(?=a)", "no lookaround"),
        ("redact_patterns", "(a{99}){99}", "at most 512"),
        ("capture", "a[", "at column 3"),
    ],
)
def test_bad_paths_and_patterns_are_refused(option, text, message):
    with pytest.raises(ValueError, match=message), Config(**{option: [text]}):
        capture(v=1)
