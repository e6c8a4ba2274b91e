"""Look-alikes. Each row has the shapes of the value, and the templates that each is put in."""

TUNED = [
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
    (
        "<U> <h32> <h40> <h12> sub_<a24> rec<a14> <d18>",
        [
            "The API key page crashes for customer §.",
            "workspace: §",
            "Bisected the password bug down to §",
            "x-request-id: §",
            "See https://tracker.corp.test/t/§ for the secret rotation plan",
            "docker logs §",
        ],
    ),
    (
        "${env:KEY} <secret> your_password_here {api_key} $(pass-show) XXXX-XXXX-XXXX REDACTED null",
        ["secret: §", "mysql -u app -p§", "Bearer §", 'connect(password="§")'],
    ),
    (
        "-",
        [
            "Never log the password, even at DEBUG2.",
            "The password prompt appears twice on macOS14.",
            "token_type: Bearer",
            "apiKey: config.services.maps2.apiKey,",
            "password_hash = bcrypt.hashpw(password, salt)",
            "Each token is 4 characters on average",
            "The secret is named prod/db/password-v2",
            "sort_key = lambda row: row.v2",
            "Sign in with Auth0 or Office365",
            "PASSWORD_MIN_LENGTH=12",
            "key: Ctrl+Shift+F12",
            "Authorization: required for all /v2 routes",
        ],
    ),
]

# No rule was written or changed for these. Once one is, move them up and write new ones.
HELD_OUT = [
    (
        "<U> <h32> <h40> <h10> evt_<a24> <C26>",
        [
            "Token refresh fails for tenant §",
            "The secret scanner flagged build §.",
            "migration: §",
            "Auth outage postmortem, incident §",
            "kubectl describe pod api-§",
            "https://console.corp.test/keys/§/usage",
        ],
    ),
    (
        "${PASSWORD:?} <api-token> YOUR-SECRET {{vault_pw}} $DB_PW sk-your-key ***** example-token",
        ["token = '§'", "PGPASSWORD=§ psql", "The password is §", "amqp://app:§@mq"],
    ),
    (
        "-",
        [
            "The password expires after 90days of no use.",
            "Ask Lee for the Jenkins2 password.",
            "secret = secrets.token_urlsafe(32)",
            "access_token: Optional[AccessToken] = None",
            "Tokens are signed with RS256 and last 15m",
            "key_name = 'deploy-2025-eu'",
            "The login test is flaky on Safari17",
            "passwordless: webauthn-level2",
            "docker login -u ci --password-stdin registry2.corp.test",
            "api_key_header: X-Corp-Key-V2",
        ],
    ),
]
