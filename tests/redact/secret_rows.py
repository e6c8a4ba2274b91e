"""Secrets to plant. Each row has the shapes of the value, and the templates that each is put in."""

TOKENS = "<a32> <h32> <h40> <U> <b40> <a20> <l24>"
PASSWORDS = "<a14> <W><W><d2><s1> <a4><s1><a6><d1> <w>-<w>-<w>-<w> <W><d4> <w><d2><w>"
STRONG_PASSWORDS = "<a14><d1> <W><W><d2><s1> <a4><s1><a6><d1> <W><d4>"

TUNED = [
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
    (
        "nk_<a40> ws_live_<a32> cfut_<a48> lmnr_<a64> sntl.<u48> ck_<h40> pit-<U> vck_<a56> tok_<l32> "
        "gAAAAA<u94> mlsn.<h64> duffel_test_<u43> EZAK<a54> api-<U> rdme_<l70> ico-<a32> <u48> "
        "PSK<a29> flwseck-<h32>-X ya<d1>_<b50> hx_<h64>",
        [
            "Finance gave us § for the sandbox.",
            "retry with `§` if you get a 401",
            "sdk.init('§', { debug: false })",
            "MAILER_KEY: §",
            "* backup — §",
            "acme auth add §",
            "curl -H 'X-Acme: §' $URL",
        ],
    ),
    (
        TOKENS,
        [
            "license_key = §",
            "The bot's token was regenerated and is now §",
            "params = {'access_key': '§'}",
            'let secret: &str = "§";',
            "Paste § into the API key field.",
            "helm install app --set auth.token=§",
            "Ocp-Apim-Subscription-Key: §",
            "[profile]\naws_session_token = §",
            "Admin API key — §",
            "https://maps.corp.test/js?v=3&key=§",
            "**Client secret** (Okta): `§`",
            'builder.withApiKey("§").build()',
        ],
    ),
    (
        PASSWORDS,
        [
            "ftp://deploy:§@files.corp.test",
            "$password = '§';",
            "Grafana's admin password is still §, sadly",
            "ansible_become_pass: §",
            "wget --http-password=§ $URL",
            "CREATE USER bi IDENTIFIED BY '§';",
            "The PDF opens with the password §.",
            "keyPassword '§'",
            'psk="§"',
            "Unlock the keychain with §",
            "-Djavax.net.ssl.trustStorePassword=§",
        ],
    ),
]

# No rule was written or changed for these. Once one is, move them up and write new ones.
HELD_OUT = [
    (
        "qd_<a44> brk_test_<a30> lv-<h48> pmx.<a12>.<a40> ATK_<u52> zp_sk_<l40> kn1<a50> mgt_<U> <a64> "
        "oat_<b43> rtk-v2-<h56> whk_<u32> <d12>-<a36> vx_prod_<h32>",
        [
            "Priya left § in the channel, works for both regions",
            "fallback: `§`",
            "new Tracker('§').start()",
            "QUEUE_AUTH=§",
            "- [ ] revoke § after the demo",
            "./bin/upload --env prod §",
        ],
    ),
    (
        TOKENS,
        [
            "encryption_key: '§'",
            "We were given the API key § by their support",
            "export const SERVICE_ROLE_KEY = '§'",
            "http GET api.corp.test X-Token:§",
            "The read-only token for dashboards is `§`.",
            "conf.set('fs.s3a.secret.key', '§')",
            "runner register --registration-token §",
            "App secret → §",
            "Put § in the Authorization header.",
            "https://ci.corp.test/job/build?private_token=§",
        ],
    ),
    (
        PASSWORDS,
        [
            "mssql://sa:§@10.1.2.3:1433",
            "LDAP_BIND_PASSWORD: '§'",
            "The demo user's password has been § since May",
            "Kibana password: § (user elastic)",
            "db = open_db(user='app', passwd='§')",
            "vpn connect --password § office",
            "The zip is encrypted with §",
            "rabbitmqctl add_user app §",
            ':password => "§",',
        ],
    ),
]
