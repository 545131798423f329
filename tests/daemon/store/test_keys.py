import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.store.keys import GRANT_FILE, INVITATION_SECONDS, Invitation, KeyPair, Keyring, fingerprint
from oksa_fastpath import OksaError

keys = st.binary(min_size=32, max_size=32)


def paired(keyring, name):
    public = KeyPair.new().public
    keyring.pair(KeyPair.from_secret(keyring.invite(name, True, 1).secret).public, public)
    return public


@given(st.builds(Invitation, keys, keys, st.integers(1, 65535)), st.integers(7, 110))
def test_a_code_survives_case_and_line_breaks_but_no_slip(invitation, place):
    code = invitation.code
    assert Invitation.from_code(f" {code[:place]}\n {code[place:].upper()}") == invitation
    for wrong in code[:place], code[:place] + "ab"[code[place] == "a"] + code[place + 1 :], code + "ä":
        with pytest.raises(OksaError, match="incomplete or mistyped"):
            Invitation.from_code(wrong)


def test_an_invitation_expires(tmp_path, monkeypatch):
    keyring = Keyring(tmp_path)
    once, lasting = KeyPair.from_secret(keyring.invite("Anna", True, 1).secret).public, paired(keyring, "Ben")
    later = time.time() + INVITATION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert keyring.grant_for(once) is None
    assert list(keyring.grants()) == [lasting]


def test_a_grant_with_a_later_releases_condition_lets_nobody_in_and_the_log_says_why(tmp_path, caplog):
    keyring = Keyring(tmp_path)
    anna = paired(keyring, "Anna")
    assert keyring.grant_for(KeyPair.new().public) is None and not caplog.text
    GRANT_FILE.save({"name": "Anna", "may_push": True, "created": 0, "shift": 2}, next(keyring.folder.glob("*.grant")))
    assert keyring.grant_for(anna) is None and "`shift`" in caplog.text


def test_a_lasting_key_invites_nobody_and_cannot_be_taken_over(tmp_path):
    keyring = Keyring(tmp_path)
    anna = paired(keyring, "Anna")
    with pytest.raises(OksaError, match="has been used"):
        keyring.pair(anna, KeyPair.new().public)
    with pytest.raises(OksaError, match="already in use"):
        keyring.pair(KeyPair.from_secret(keyring.invite("Ben", False, 1).secret).public, anna)
    assert keyring.grant_for(anna).name == "Anna"


def test_keys_are_revoked_by_name_or_one_by_one(tmp_path):
    keyring = Keyring(tmp_path)
    laptop, *_, ben = (paired(keyring, name) for name in ("Änna Ö", "Änna Ö", "Änna Ö", "Ben"))
    assert (keyring.revoke(fingerprint(laptop)), keyring.revoke("änna ö")) == (1, 2)
    assert list(keyring.grants()) == [ben]
    with pytest.raises(OksaError, match="the keys are: Ben"):
        keyring.revoke("Bem")


@pytest.mark.parametrize("name", ["", "PLC", "local", "a\x1b[2J", "x" * 65])
def test_a_name_cannot_pass_for_the_station_or_drive_a_terminal(tmp_path, name):
    with pytest.raises(OksaError, match="cannot name a key"):
        Keyring(tmp_path).invite(name, True, 1)


def test_only_its_owner_can_read_the_stations_key(tmp_path):
    keyring = Keyring(tmp_path)
    assert keyring.create() == keyring.create()
    assert not any(path.stat().st_mode & 0o077 for path in (keyring.folder, *keyring.folder.iterdir()))
