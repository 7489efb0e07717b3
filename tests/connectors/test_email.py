"""PutEmail against aiosmtpd, with Python's own parser reading the messages."""

import random
import socket

import pytest
from file_bench import BRISK, FileBench, SlowSender, check_sink
from server_email import PASSWORD, USER, MailServer


@pytest.fixture
def plain(tmp_path, keys):
    with MailServer(tmp_path, "plain", keys.home) as server:
        yield server


@pytest.fixture
def bench(penstock):
    return FileBench(penstock)


def to(server, subject, **more):
    route = {"SMTP Hostname": "127.0.0.1", "SMTP Port": server.port, "From": "flow@example.org", "To": "a@example.org"}
    return {**route, "Subject": subject, **more}


def by_subject(server):
    return {mail.message["Subject"]: mail for mail in server.mails()}


def test_builds_messages_by_its_properties(plain, bench):
    large, text = random.Random(1).randbytes(1_000_001), "one\n.\n..two\r\n" + "é" * 2000
    people = {"From": "Åse <flow@example.org>", "To": 'a@example.org, "B, Jr" <b@example.org>', "CC": "c@example.org"}
    people |= {"BCC": "${myhidden}", "Reply-To": "r@example.org", "mail.smtp.from": "bounce@example.org"}
    headed = {"attribute-name-regex": "myticket", "SMTP X-Mailer Header": "Edge", "mail.smtp.localhost": "edge.example.org"}
    cases = {
        "Grüße": ({**people, **headed, "Message": text}, b""),
        "Content": (
            {"FlowFile Content as Message": True, "Content Type": "text/html", "Input Character Set": "ISO-8859-1"},
            b"\xe9!",
        ),
        "Dots": ({"email-ff-content-as-message": True}, b".\nQUIT\n.\r\n.a"),
        "Attached": ({"Attach File": True, "Message": "see ${filename}"}, large),
        "Nothing": ({"Attach File": True}, b""),
        "Listed": ({"Include All Attributes In Message": True, "Message": "hi"}, b"123"),
    }
    for number, (subject, (properties, _)) in enumerate(cases.items()):
        bench.sink(f"Mail {number}", "PutEmail", to(plain, subject) | properties)
    bench.start()
    for number, (_, body) in enumerate(cases.values()):
        bench.post(f"Mail {number}", body, {"filename": 'a "b".bin', "myhidden": "d@example.org", "myticket": "7"})
        bench.wait(f"Mail {number}", 1)
    mails = by_subject(plain)
    envelope, message = mails["Grüße"]
    assert envelope["recipients"] == [f"{name}@example.org" for name in "abcd"] and "d@example" not in message.as_string()
    assert (envelope["sender"], envelope["hello"]) == ("bounce@example.org", "edge.example.org")
    for header, name in {"From": "From", "To": "To", "Cc": "CC", "Reply-To": "Reply-To"}.items():
        assert message[header] == people[name]
    assert (message["myticket"], message["X-Mailer"], bool(message["Date"])) == ("7", "Edge", True)
    assert message.get_content().splitlines() == text.splitlines()
    content = mails["Content"].message
    assert (content.get_content_type(), content.get_content_charset(), content.get_content().strip()) == (
        "text/html",
        "iso-8859-1",
        "é!",
    )
    assert mails["Dots"].message.get_content().splitlines() == [".", "QUIT", ".", ".a"]
    words, attached = mails["Attached"].message.iter_parts()
    assert (words.get_content(), attached.get_filename(), attached.get_content()) == ('see a "b".bin', 'a "b".bin', large)
    assert [part.get_payload(decode=True) for part in mails["Nothing"].message.iter_parts()] == [b"", b""]
    assert all(line in mails["Listed"].message.get_content() for line in ("hi\r\n", "fileSize = '3'", "myticket = '7'"))
    assert not any(part.defects for mail in mails.values() for part in mail.message.walk())


def test_attributes_cannot_add_headers_or_recipients(plain, bench):
    extra = "\r\nBcc: thief@example.org\r\n\r\nforged"
    stamp = {"filename": f"f{extra}", "mime.type": f"text/plain{extra}", "X-Note": f"n{extra}", "To": "thief@example.org"}
    headed = {"attribute-name-regex": "X-Note|To", "Attach File": True, "SMTP X-Mailer Header": f"m{extra}"}
    bench.source("Mail", "PutEmail", to(plain, f"s{extra}") | headed, "success", "failure")
    bench.processors["Stamp"] = {"type": "UpdateAttribute", "properties": stamp, "routes": {"success": "Mail"}}
    bench.sinks.append("Stamp")
    bench.sink("Address", "PutEmail", {**to(plain, "a"), "To": "${myto:urlDecode()}"})
    bench.sink("Type", "PutEmail", {**to(plain, "t"), "Content Type": f"text/plain{extra}"})
    bench.start()
    for address in (
        "a@example.org%0D%0ABcc: thief@example.org",
        "a@example.org>%0D%0ARCPT TO:<thief@example.org",
        "nonsense",
        "",
    ):
        bench.post("Address", b"", {"myto": address})
    bench.post("Stamp", b"x")
    bench.post("Type", b"x")
    bench.wait("Mail", 1)
    bench.wait("Address", 4, "failure")
    bench.wait("Type", 1, "failure")
    [(envelope, message)] = plain.mails()
    assert envelope["recipients"] == message.get_all("To") == ["a@example.org"]
    assert [part["Bcc"] for part in message.walk()] == [None] * 3
    assert message["Subject"].split() == f"s{extra}".split() and message["X-Note"].split() == f"n{extra}".split()


def test_tls_logins_and_refusals(plain, bench, keys, tmp_path, penstock):
    with (
        MailServer(tmp_path, "starttls", keys.home) as starttls,
        MailServer(tmp_path, "implicit", keys.home) as implicit,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        bench.services["Tls"] = keys.service()
        login = {"SMTP Username": USER, "SMTP Password": PASSWORD, "SSL Context Service": "Tls"}
        upgrade, at_once = {**login, "SMTP TLS": True}, {**login, "mail.smtp.ssl.enable": True}
        cases = {
            "Upgraded": (starttls, upgrade, None),
            "Implicit": (implicit, at_once, None),
            "Relayed": (plain, login, None),
            "Mistaken": (starttls, {**upgrade, "SMTP Password": "not-the-word"}, "refused the login: 535"),
            "Nameless": (implicit, {**at_once, "SMTP Auth": False}, "refused the sender: 530"),
            "Doubting": (starttls, {**upgrade, "SSL Context Service": None}, "certificate"),
            "Wary": (implicit, {**at_once, "SSL Context Service": None}, "certificate"),
            "Stripped": (plain, upgrade, "does not offer STARTTLS"),
            "Partly": (plain, {"CC": "nobody@example.org"}, "nobody@example.org: 550"),
            "spam": (plain, {}, "refused the message: 554"),
            "Silent": (plain, {"SMTP Port": silent.getsockname()[1], "mail.smtp.timeout": 200}, "silent"),
        }
        for name, (server, properties, _) in cases.items():
            bench.sink(name, "PutEmail", to(server, name) | properties)
        bench.start()
        for name, (_, _, cause) in cases.items():
            bench.post(name, b"")
            bench.wait(name, 1, "failure" if cause else "success")
            if cause:
                bench.wait_for_log(name, cause)
        mails = by_subject(starttls) | by_subject(implicit) | by_subject(plain)
    security = {name: (mail.envelope["tls"], mail.envelope["login"]) for name, mail in mails.items()}
    assert security == {"Upgraded": (True, True), "Implicit": (True, True), "Relayed": (False, False)}
    assert PASSWORD not in penstock.log() and "not-the-word" not in penstock.log()


def test_loses_nothing_when_either_side_is_killed(plain, penstock):
    properties = {**to(plain, "numbered"), "FlowFile Content as Message": True}
    sink = {"type": "PutEmail", "properties": properties, "routes": {"success": "drop", "failure": "Sink"}, **BRISK}

    def arrived():
        return [mail.message.get_content().strip().encode() for mail in plain.mails()]

    check_sink(penstock, plain, SlowSender(), {"processors": {"Sink": sink}}, arrived)
