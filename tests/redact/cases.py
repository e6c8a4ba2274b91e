"""Seeded texts that hold one fake secret, or something that only looks like one.

Every value is drawn when the case is made. In a template, `§` is the value's place.
"""

import base64
import random
import re
import string
import uuid
from typing import NamedTuple

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "u": string.ascii_letters + string.digits + "-_",
    "b": string.ascii_letters + string.digits + "+/",
    "l": string.ascii_lowercase + string.digits,
    "C": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
    "s": "!#%&*@^",
}
WORDS = ["badger", "copper", "drizzle", "ember", "fjord", "glacier", "hazel", "juniper", "marble", "saffron"]


class Case(NamedTuple):
    text: str
    value: str


def draw(shape, seed=0):
    """A value of this shape: `<a20>` is 20 letters and digits, `<W>` and `<w>` a word, `<U>` a UUID."""
    rng = random.Random(f"{seed} {shape}")
    words = iter(rng.sample(WORDS, 6))

    def part(found):
        kind, count = found[1], found[2]
        if kind == "U":
            return str(uuid.UUID(int=rng.getrandbits(128), version=4))
        if kind in "Ww":
            return next(words).title() if kind == "W" else next(words)
        return "".join(rng.choices(ALPHABETS[kind], k=int(count)))

    return re.sub(r"<([aublChdsUWw])(\d*)>", part, shape)


def armoured(label, seed=0, size=400):
    body = base64.b64encode(random.Random(seed).randbytes(size)).decode()
    lines = [body[at : at + 64] for at in range(0, len(body), 64)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])


TOKENS = "<a32> <h32> <h40> <U> <b40> <a20> <l24>"
PASSWORDS = "<a14> <W><W><d2><s1> <a4><s1><a6><d1> <w>-<w>-<w>-<w> <W><d4> <w><d2><w>"
STRONG_PASSWORDS = "<a14><d1> <W><W><d2><s1> <a4><s1><a6><d1> <W><d4>"

# Each row: the shapes of the value, and the templates that each is put in.
TUNED_SECRETS = [
    (
        "ghp_<a36> sk-ant-api03-<u90> xoxb-<d12>-<d12>-<a24> AIza<u35> glpat-<u20> hf_<a34> npm_<a36> "
        "sk_live_<a24> SG.<u22>.<u43> eyJ<u30>.eyJ<u60>.<u43> dop_v1_<h64> <d10>:AA<u33> zeta_live_<a32>",
        ["It is now §.", "Use `§` on staging", "./release §", 'KEY="§"', "(§)", "```\n§\n```", "| ci | § |"],
    ),
    (
        TOKENS,
        [
            "export BILLING_TOKEN=§",
            '{"apiKey": "§", "retries": 3}',
            "client_secret: §",
            "curl -H 'Authorization: Bearer §' https://api.corp.test",
            "tool --access-token § --verbose",
            "The API key for search is §.",
            "https://api.corp.test/v1/items?token=§&page=2",
        ],
    ),
    (
        PASSWORDS,
        [
            "SMTP_PASSWORD=§",
            "connect(host, password='§')",
            "The admin password is § until Friday",
            "amqp://worker:§@queue.corp.test/jobs",
            "mysqldump -u backup -p§ shop",
            "curl --user ci:§ https://ci.corp.test",
        ],
    ),
]
TUNED_HARMLESS = [
    (
        "<h40> <h64> <U> <h32>",
        ["Fixed the token refresh in commit §.", "request id: §", "https://corp.test/wiki/§", "BUILD_ID=§"],
    ),
    (
        "${TOKEN} $API_KEY <token> YOUR_TOKEN your-secret-here xxxxxxxxxxxx {{token}} changeme sk-...",
        ["API_KEY=§", 'password: "§"', "Authorization: Bearer §", "redis://app:§@cache.corp.test"],
    ),
    (
        "-",
        [
            "The password is hashed with argon2id before it is stored.",
            "token = request.headers.get('X-Token')",
            "password: str = Field(min_length=12)",
            "The secret is kept in the team's vault.",
            "cache key: user_profile_v2",
            "max_tokens: 4096",
        ],
    ),
]

TUNED_SECRETS += [
    (
        "re_<a8>_<a24> pat<a14>.<h64> fc-<h32> key-<h32> <h32>-us<d2> waka_<U> tr_prod_<a20> napi_<l64> "
        "e2b_<h40> apify_api_<a36> pat-na1-<U> CFPAT-<u43> signkey-prod-<h64> <U>:fx <d3>|<a40> EAA<a120> "
        "sgp_<h16>_<h40> xau_<a33> BSA<u28> <h32>.<a16> pa-<u43> ak_<C32> wandb_v1_<a27>_<a49> <a40>",
        [
            "Got § from Dana this morning",
            "- prod → §",
            "If that fails, try '§' instead.",
            "login(§)",
            "Rotated. New one: §",
            "> §",
            "vendor_key: §",
        ],
    ),
    (
        TOKENS,
        [
            "<apiKey>§</apiKey>",
            "//registry.corp.test/:_authToken=§",
            'os.environ.setdefault("MAPS_KEY", "§")',
            "$env:DEPLOY_TOKEN = '§'",
            "- name: WEBHOOK_SECRET\n  value: §",
            "Authenticate with § when the proxy asks.",
            "§ is the signing secret for the staging app",
            "Our Datadog key (EU org): §",
            "Access token:\n\n```\n§\n```",
            "| Service | API key |\n|---|---|\n| maps | § |",
            "Cookie: session=§; theme=dark",
            "gh secret set DEPLOY_KEY --body §",
            'req.Header.Set("X-Api-Key", "§")',
            "vault login §",
            'secret_key_base = "§" # do not share',
            "TOKEN=${TOKEN:-§}",
        ],
    ),
    (
        PASSWORDS,
        [
            "Server=db;User Id=sa;Password=§;Encrypt=true",
            "machine ftp.corp.test login deploy password §",
            "ALTER ROLE app WITH PASSWORD '§';",
            "sshpass -p '§' ssh pi@10.0.0.4",
            "spring.datasource.password=§",
            "I changed the wifi passphrase to § yesterday",
            "**Password:** §",
            "redis-cli -h cache -a § ping",
            "echo 'root:§' | chpasswd",
            "keytool -list -storepass § -keystore app.jks",
        ],
    ),
    (
        STRONG_PASSWORDS,
        [
            "Test account: qa@corp.test / §",
            "creds for the NAS are admin:§",
            "Sign in as `ops` with `§`.",
            "pw for the router - §",
            "Use § as the password.",
            "smbclient //nas/share -U dana%§",
        ],
    ),
]
TUNED_HARMLESS += [
    (
        "cus_<a14> price_<a24> toolu_01<a22> 01<C24> <a21> Qm<a44> pk_live_<a24> i-0<h16> <h24> <h7>",
        ["Look at § in the dashboard.", "id: §", "The retry for `§` failed twice", "GET /v1/objects/§"],
    ),
    (
        "<h64> <h32> <b43>=",
        [
            "golang.org/x/crypto v0.31.0 h1:§",
            'ETag: "§"',
            "Host key fingerprint is SHA256:§",
            'checksum = "§"',
            "Idempotency-Key: §",
            "PUBLIC_KEY=§",
            "![logo](data:image/png;base64,§)",
        ],
    ),
    (
        "%API_TOKEN% $(cat~/.token) <paste-here> REPLACE_ME ******** [REDACTED] op://dev/db/password TODO",
        ["set SECRET=§", "--password §", "The token is §", '"client_secret": "§"'],
    ),
    (
        "-",
        [
            "Password reset emails are sent by worker2 every 5min.",
            "The login page was redesigned in Q3-2025 with OAuth2.1 support",
            "secretName: tls-cert-prod-2025",
            "password_field = driver.find_element(By.ID, 'pw1')",
            "const token = await getAccessTokenSilently();",
            "passwordPolicy: min-length-twelve",
            "key: ${{ runner.os }}-node20-${{ hashFiles('**/lock') }}",
            "The password is case-sensitive.",
            "token_endpoint: https://id.corp.test/oauth2/v2/token",
            "private_key: ./certs/server2025.key",
            "if password != confirmPassword2:",
            "Tests pass: 214/214 on python3.12",
            "credentials: 'same-origin'",
            "PWD=/home/dana/src/app2",
            "authToken: AuthTokenV2Response | null",
            "Pin numpy to 1.26.4rc1 for now",
        ],
    ),
]

# Vendors and phrasings that the rows above do not use.
HELD_OUT_SECRETS = [
    (
        "bb_live_<u27> sm_<a22>_<a60> ldk.<a40> m0-<a40> up_<a29> esecret_<l26> tgp_v1_<u43> SAMB-<U> "
        "dg_<h40> AstraCS:<a24>:<h64> v1.0-<h24>-<h100> cli_<h16>_<a32> rk-<l32> ory_pat_<a32> <b40> "
        "t-<a32> NRII-<u32> pdus+_<l6>_<U> y0_<u55> 00D<a12>!AQ<a60> oy2<l43> A3-<C6>-<C6>-<C5>-<C5>-<C5>",
        [
            "Sam sent this over: §",
            "Swap in § once the trial ends, then restart.",
            "client = Vendor('§')",
            '["--region", "eu", "§"]',
            "1. **§** (works until March)",
            "# old: §",
            "SEARCH=§ make index",
            "The key in the runbook was wrong; § works.",
        ],
    ),
    (
        TOKENS,
        [
            'headers["X-Auth-Token"] = "§"',
            "PRIVATE-TOKEN: §",
            "const maps = { accessKey: `§` };",
            'variable "api_token" {\n  default = "§"\n}',
            "npm config set //registry.corp.test/:_authToken §",
            "Set the webhook secret to § in both places",
            "kubectl create secret generic app --from-literal=token=§",
            "git remote add ci https://oauth2:§@git.corp.test/a/b.git",
            "api-key => '§',",
            "For the staging cluster, the token we got from ops last week is §",
            '<add key="ApiSecret" value="§" />',
            "token: >-\n  §",
            "wss://feed.corp.test/stream?apikey=§",
            "Der API-Schlüssel lautet §",
        ],
    ),
    (
        PASSWORDS,
        [
            "PGPASSWORD=§ psql -h db",
            "define('DB_PASSWORD', '§');",
            "jdbc:mysql://db/app?user=app&password=§&ssl=true",
            "<password>§</password>",
            "  adminPassword: §",
            "The root password on the jump host was reset to §.",
            "docker login -u ci -p § registry.corp.test",
            "ENV DB_PASS §",
            "user dana, pass §",
            "gpg --batch --passphrase § -d dump.gpg",
            "数据库密码是 §",
            'props.put("password", "§");',
            "Password for the VPN:\n§",
            "db.corp.test:5432:app:dana:§",
        ],
    ),
]
HELD_OUT_HARMLESS = [
    (
        "<U> <h32> <h40> <h16> app<a14> C0<C9> dpl_<a28> <a11> <l25> run_<a24>",
        [
            "The auth service logged trace § before it crashed.",
            "Token usage dashboard: https://grafana.corp.test/d/§/tokens",
            "client_id = '§'",
            "Deployed § to staging on Monday",
            "key_id: §",
            "/var/cache/app/§/data.bin",
            "Reverted § because login broke",
        ],
    ),
    (
        "$SECRET_VALUE ${{secrets.KEY}} <YOUR_KEY> my-api-key sk-xxxxxxxxxxxxxxxxxxxxxxxx test-token "
        "INSERT_TOKEN_HERE abc123 ••••••••",
        ["x-api-key: §", "login --token §", "DB_PASSWORD='§'", "https://ci:§@git.corp.test/a.git"],
    ),
    (
        "-",
        [
            "The password must contain 1 digit and one of !@#$%.",
            "Passwords are stored with PBKDF2-HMAC-SHA256, 600k rounds.",
            "The password is in the Bitwarden2025 collection.",
            "self.password = kwargs.pop('password', None)",
            "secret_key_ref: payments-api-v2",
            "tokenizer: cl100k_base",
            "Login flow: OAuth2 + PKCE with S256",
            "password = hash_password(raw_pw2)",
            "auth: oauth2-client-credentials",
            "The API key is rotated every 90d by cron2",
            "ssh -p 2222 dana@host && mysql -u root -p shop2025",
            "secretKeyRef:\n  name: db-creds\n  key: password",
            "export SSH_AUTH_SOCK=/run/user/1000/agent.sock",
            "AWSCognitoIdentityProviderV2ClientBuilder handles the token",
            "password: { type: String, required: true }",
            "Credentials: see the on-call wiki (section 4b)",
        ],
    ),
]


def cases(rows, seed):
    for shapes, templates in rows:
        for template in templates:
            for shape in shapes.split():
                value = draw(shape, f"{seed} {template}")
                yield Case(f"# Notes\n\n{template.replace('§', value)}\n\nMore text.\n", value)


def leaks(case, masked):
    """Whether any eight characters of the secret are still there."""
    rest = case.text.replace(case.value, "")
    pieces = (case.value[at : at + 8] for at in range(max(1, len(case.value) - 7)))
    return any(piece in masked and piece not in rest for piece in pieces)
