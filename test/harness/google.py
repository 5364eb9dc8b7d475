"""A mock of Google's token service, and what makes MinIO answer as Cloud Storage."""

import base64
import functools
import json
import time

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from harness.loopback import Answer

TOKEN = {"access_token": "dummy-token", "expires_in": 3599, "token_type": "Bearer"}
EMAIL = "loader@dummy.invalid"


@functools.cache
def _private_key():
    return rsa.generate_private_key(65537, 2048)


def service_account_key(**more):
    pem = _private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"type": "service_account", "client_email": EMAIL, "private_key": pem.decode(), **more}
    return json.dumps(key, indent=2)


def grant_token(request):
    assert request.path == "/token"
    assert request.form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    signed, _, signature = request.form["assertion"].rpartition(".")
    assert "=" not in signed + signature
    header, claims, signature = (
        base64.urlsafe_b64decode(part + "==") for part in [*signed.split("."), signature]
    )
    key = _private_key().public_key()
    key.verify(signature, signed.encode(), padding.PKCS1v15(), hashes.SHA256())
    claims = json.loads(claims)
    assert json.loads(header)["alg"] == "RS256"
    assert (claims["iss"], claims["aud"]) == (EMAIL, "https://oauth2.googleapis.com/token")
    assert claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
    return Answer(body=TOKEN)


def has_token(request):
    return request.headers["Authorization"] == f"Bearer {TOKEN['access_token']}"


def take_tokens(bucket):
    """Puts the proxy's check of the token in place of MinIO's check of a signature."""

    def translate(request):
        if not has_token(request):
            return Answer(401)
        del request.headers["Authorization"]
        for name, value in request.headers.items():
            assert not name.startswith("x-amz-")
            if name.startswith("x-goog-copy-"):
                request.headers[name.replace("goog", "amz")] = value

    bucket.make_public()
    bucket.proxy.rule = translate
