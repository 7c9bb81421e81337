"""Passwords identified by position: in known commands, protocols, SQL statements and login calls."""

from collections.abc import Callable, Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import WORD_START, WORD_START_PATTERN, Detector, TriggerHit, make_match_finder
from redaction.rules.lookalikes import is_password_like
from redaction.rules.prefixed import QUOTE, is_actual_value, is_generated, make_prefixed_detector
from redaction.rules.value_filters import is_generated_key
from redaction.values import Detection
from redaction.words import is_ordinary_name

_ARGUMENT = rf"""(?:{QUOTE})?((?<=["'])[^"'\\\n]{{1,256}}|[^\s"'\\-][^\s"'\\]{{0,256}})"""
_OPTIONS = r"""(?:[^\n|;&\\"]|\\\n|\\\\(?:\\n)?+|\\[^n"\\\n]|(?<=[ =])\\?"[^"\n]{0,200}+"){0,200}?"""
_WORD = r"""(?:[^\s"\\]|\\[^\sn"]){1,80}+ """
_COMMAND_END = compile_lazily(r"""[\n|;&\\"]""")
_MIN_NAME_DISTANCE = 64
_CURL_USER = r"(?:-[a-zA-Z]{0,4}u *|-U *|--(?:proxy-)?user[ =]+)"
_LITERAL_BEFORE = compile_lazily(r"""["']([^\s"'\\]+|[a-z]+(?: [a-z]+){2,})\\*\Z""")
_PASSWORD = compile_lazily(r"(?![\d:.]+(?:/\w+)?\Z|[~.]*/)(?=.*[A-Za-z])(?=.*[\d!@#%^*])\S{6,}")
_DEVICE_KEY = r"""([^\s"\\]{6,128})"""
_LITERAL = rf"""N?{QUOTE}([^"'\\\n]{{1,256}})(?={QUOTE})(?!":)"""


def _could_be_password(value: bytes) -> bool:
    """Filter for a position that can also hold a port, a path or a name."""
    return is_actual_value(value) and _PASSWORD.fullmatch(value) is not None


def _make_command_detector(
    names: str, option: str, value: str = _ARGUMENT, check: Callable[[bytes], bool] = is_actual_value
) -> Detector:
    trigger = f"(?:{'|'.join(names.split())}) "
    find = make_match_finder("secret", f"{WORD_START}{trigger}{_OPTIONS}(?<= ){option}{value}", check)
    return Detector(names, trigger, lambda data, hits: find(data, _drop_repeated_names(data, hits)))


def _drop_repeated_names(data: bytes, hits: list[TriggerHit]) -> list[TriggerHit]:
    """Drop each hit that closely follows another in the same command, whose scan covers the same options."""
    kept = hits[:1]
    for hit in hits[1:]:
        previous = kept[-1][0]
        is_covered = hit[0] - previous < _MIN_NAME_DISTANCE and WORD_START_PATTERN.match(data, previous)
        if not is_covered or _COMMAND_END.search(data, previous, hit[0]):
            kept.append(hit)
    return kept


def _find_literal_before(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find a literal that is compared with a password, or converted to a Java `char[]`."""
    for offset, _ in hits:
        literal = _LITERAL_BEFORE.search(data, max(offset - 80, 0), offset)
        if literal and (b" " in literal[1] or _could_be_password(literal[1])):
            yield *literal.span(1), "secret", literal[1]


DETECTORS = (
    _make_command_detector("curl", rf"""{_CURL_USER}(?!{QUOTE}[^\s:"']{{0,80}}:{QUOTE})[^\s:]{{0,80}}:"""),
    _make_command_detector(
        "curl", rf"{_CURL_USER}(?:{QUOTE})?", r"""([\w.-]{8,256}):[xX]?(?=[\s"'\\])""", is_generated
    ),
    _make_command_detector("curl", rf"(?:-b|--cookie) (?:{QUOTE})?[\w.-]+=", r"([\w%.+/=-]{8,})"),
    make_prefixed_detector(
        "-u", r" -[uU] ", rf"(?!\d){_WORD}-[pP] {_ARGUMENT}", _could_be_password, lookahead=r"[^ \n]+ -[pP] "
    ),
    _make_command_detector(
        "sqlplus rman expdp impdp sqlldr", r"(?:userid=)?\w{1,40}/", r"""([^\s@"'\\/]{3,128})(?=[\s@"]|\\n)"""
    ),
    _make_command_detector("rabbitmqctl", rf"(?:add_user|change_password|authenticate_user) {_WORD}"),
    _make_command_detector("nmcli", r"(?:password|[\w.-]+\.psk) "),
    _make_command_detector("wpa_passphrase", rf"(?<=phrase ){_WORD}"),
    _make_command_detector("mosquitto_passwd", rf"-b {_WORD}{_WORD}"),
    _make_command_detector("mysqladmin", r"password "),
    _make_command_detector("mc", rf"alias set {_WORD}{_WORD}{_WORD}"),
    _make_command_detector("schtasks cmdkey xfreerdp", r"/(?i:rp |p:|pass:)"),
    _make_command_detector(
        "psexec PsExec PSEXEC psexec.exe PsExec.exe useradd usermod rdesktop unlock-keychain", r"-p "
    ),
    _make_command_detector("sudo", r"<<< ?", check=_could_be_password),
    make_prefixed_detector("option", r"option key ", _LITERAL),  # OpenWrt
    make_prefixed_detector("_headers", r"_HEADERS[=:]", rf" ?(?:{QUOTE})?[\w-]+=([\w.+/=-]{{16,}})", is_generated_key),
    make_prefixed_detector("add-mask", r"::add-mask::", r"""([^\s"'\\]{4,})"""),  # GitHub Actions
    make_prefixed_detector(
        "mysql mariadb", r"""(?:mysql|mysqldump|mariadb)\\?["'], """, rf"[^\n\]]{{0,200}}?{QUOTE}-p{_ARGUMENT}"
    ),
    make_prefixed_detector("poetry", r"poetry config ", rf"(?:http-basic\.{_WORD}|pypi-token\.){_WORD}{_ARGUMENT}"),
    make_prefixed_detector(
        "-a", r" -[AaU] ", rf"\w{{1,40}}:{_ARGUMENT}", is_password_like, lookahead=r"[A-Za-z0-9_]+:"
    ),
    make_prefixed_detector(  # WordPress
        "_key _salt",
        r"(?:AUTH|LOGGED_IN|NONCE)_(?:KEY|SALT)",
        rf"""{QUOTE}, *+{QUOTE}(?!put your)([^'"\n]{{16,128}})(?<!\\)""",
    ),
    make_prefixed_detector("ftp>", r"ftp> user ", rf"{_WORD}{_ARGUMENT}"),
    make_prefixed_detector(  # an application password, which is shown in groups
        "password",
        r"(?i)password(?: is |: | ?= ?)",
        r"((?-i:[a-z]{4}(?: [a-z]{4}){3}))(?![\w-]| \w)",
        lambda value: not is_ordinary_name(value),
        lookahead="[a-z]{4} [a-z]{4} ",
    ),
    make_prefixed_detector(":password", r"[\s{]:password ", _LITERAL),  # Clojure and Emacs Lisp
    make_prefixed_detector(
        "aes.new( client( stripe( openai( anthropic( octokit(",
        r"(?:AES\.new|Client|Stripe|OpenAI|Anthropic|Octokit)\(",
        rf"b?{QUOTE}([\w+/=-]{{16,}}){QUOTE}",
        is_generated_key,
        lookahead=r"""b?\\?["']""",
    ),
    _make_command_detector("bw", r"(?<=bw )unlock "),
    _make_command_detector("signtool", r"/p "),
    _make_command_detector("nuget choco", r"(?:-k|-ApiKey) ", check=is_generated),
    _make_command_detector("influx codecov", r"-t ", r"([\w=-]{20,})", is_generated),
    make_prefixed_detector("user-secrets", r"user-secrets set ", rf"\S{{1,80}}(?<!,) {_ARGUMENT}"),
    make_prefixed_detector("on", r" on >", r"""(?!=)([^\s"\\]{4,128})"""),  # Redis' ACLs
    make_prefixed_detector(
        "expect", r"expect ", rf"[^\n]{{0,40}}?assword[^\n]{{0,8}}?(?:\s|\\n){{1,12}}send (?:-- )?{_ARGUMENT}"
    ),
    make_prefixed_detector("content", r"Key Content +: ", r"""([^\r\n"\\]{8,63})"""),  # netsh wlan
    _make_command_detector("plink pscp", r"-pw "),
    _make_command_detector(
        "add-generic-password add-internet-password ldappasswd", r"-[ws] (?<!password -s )", check=_could_be_password
    ),
    _make_command_detector("snmpwalk snmpget snmpset", r"-[cAX] (?!public)"),
    _make_command_detector("x11vnc", r"-storepasswd "),
    make_prefixed_detector("net", r"net use ", rf"(?:{_WORD}){{1,2}}/(?i:user):{_WORD}(?!/){_ARGUMENT}"),
    make_prefixed_detector("net", r"net use ", rf"(?:\S: )?(?=\\){_WORD}(?!/){_ARGUMENT} /(?i:user):"),
    make_prefixed_detector(  # Redis, FTP, POP and SMTP
        "auth pass",
        r"AUTH|PASS",
        rf"""(?<![A-Za-z_-]....)(?:{QUOTE})? (?!(?i:test))(?:PLAIN |LOGIN |(?:{QUOTE})?[a-z]+(?:{QUOTE})? )?"""
        rf"""(?:{QUOTE})?([^\s"'\\/]++)(?:{QUOTE})?(?=[\r\n]|\\[rn]|"[,}}])""",
        _could_be_password,
        lookahead=r"""\\?"? """,
    ),
    # The configuration of network devices.
    make_prefixed_detector("key", r" key(?:-string)? [067] ", _DEVICE_KEY, _could_be_password),
    make_prefixed_detector("key-string -key", r" key-string |pre-shared-key ", _DEVICE_KEY, _could_be_password),
    _make_command_detector("radius-server tacacs-server isakmp", r"key (?:[067] )?", _DEVICE_KEY),
    make_prefixed_detector(  # an LDAP bind: the distinguished name, and then the password
        "cn= uid=", r"""["'](?:cn|CN|uid)=""", rf"""[^"'\\\n]{{1,200}}{QUOTE}, ?{_LITERAL}""", _could_be_password
    ),
    make_prefixed_detector(
        "bundle_", r"BUNDLE_[A-Z0-9_]+__[A-Z]+", rf"""(?:: | ?= ?)(?:{QUOTE})?([\w.-]+:[^\s"'\\/;]+)"""
    ),
    _make_command_detector("http https xh", r"(?:-a|--auth) [^\s:]{0,80}:"),
    _make_command_detector("mysql mysqldump mysqladmin mariadb mariadb-dump mariadb-admin 7z 7za rar unrar", r"-p"),
    _make_command_detector("sshpass mongo mongosh mongodump mongorestore login cqlsh", r"-p ?"),
    _make_command_detector("redis-cli valkey-cli", r"(?:-a|AUTH|auth) "),
    _make_command_detector("sqlcmd bcp unzip zip mosquitto_pub mosquitto_sub ipmitool", r"-P ?"),
    _make_command_detector("ldapsearch ldapmodify ldapadd", r"-w ?"),
    _make_command_detector("htpasswd", r"-\w*b\w* (?:\S+ ){1,2}(?=\S+\s*\n)"),
    _make_command_detector("smbclient rpcclient", r"(?:-U ?|--user=)[^\s%]{1,80}%"),
    _make_command_detector("openssl", r"(?:-k |-pass(?:in|out|word)? pass:)"),
    make_prefixed_detector(
        "login auth",
        r" (?:login|auth) ",
        r"([\w.-]{16,}+)(?![@:/=])",
        is_generated_key,
        lookahead=r"[A-Za-z0-9_.-]{16}",
    ),
    make_prefixed_detector(
        "jwt.", r"jwt\.(?:sign|verify|encode|decode)\(", rf"(?:\w{{1,40}}|\{{[^{{}}\n]{{0,200}}\}}), ?{_LITERAL}"
    ),
    _make_command_detector("lftp", r"-u [^\s,]{1,80},"),
    make_prefixed_detector("net", r"net user ", r"\S{1,80} ([^\s/*\"\\][^\s\"\\]{3,128})(?= /|\r?\n|\"|\\n)"),
    make_prefixed_detector("community", r"snmp-server community ", r"([^\s\"\\]{1,128})"),
    make_prefixed_detector(
        "login", r"(?i)login (?:with|as|is)", r":? [\w.@-]{1,64} ?[/:] ?([^\s\"'\\]{6,128})", is_generated
    ),
    make_prefixed_detector(
        "verification one-time security 0fa",
        r"(?i)(?:verification|one-time|security|2fa) code",
        r"(?: is)?:? (\d{4,8})\b",
    ),
    _make_command_detector("ssh-keygen", r"-[NP] "),
    make_prefixed_detector(
        "echo printf",
        r"echo |printf ",
        rf"""(?:-n |'%s(?:\\+n)?' )?(?:{QUOTE})?(?:\w+:)?([^\s"'\\|]{{1,128}})(?:{QUOTE})?"""
        r""" ?\| ?(?:sudo -S|kinit|(?:sudo )?chpasswd"""
        r"""|[^\n]{0,80}(?:--password-stdin|passwd --stdin|secret (?:create|set|put)|--with-token))""",
    ),
    make_prefixed_detector(
        "securestring",
        r"(?i)convertto-securestring ",
        rf"(?:-\w+ ){{0,3}}(?:{_LITERAL}|([^\s$(\"'\\-][^\s\"'\\]{{3,128}}))",
    ),
    make_prefixed_detector(
        "identified",
        r"(?i)identified (?:by|with) ",
        rf"""(?:\w+ (?:by|as) |password )?(?:{_LITERAL}|(\w*\d\w*)(?=[; ]))""",
    ),
    make_prefixed_detector("pragma", r"(?i)pragma (?:re)?key", rf" ?= ?{_LITERAL}"),  # SQLCipher
    make_prefixed_detector(
        "crypt(", r"(?i)(?:pgp_sym|aes)_(?:en|de)crypt\(", rf"[^,()\n]{{1,200}}, ?{_LITERAL}{QUOTE}[,)]"
    ),
    make_prefixed_detector("auth-pass", r"(?i)sentinel auth-pass ", rf"{_WORD}{_ARGUMENT}"),  # Redis
    make_prefixed_detector("password", r"(?i)(?:with|encrypted|login|set) password", rf"(?: for \S+)?[ =]+{_LITERAL}"),
    make_prefixed_detector(  # .netrc
        "login", r"login ", r"\S{1,80}\s{1,40}password[ \t]+([^\s\"\\]+)(?=[ \t]*(?:[\r\n\"]|\\n|account|machine))"
    ),
    make_prefixed_detector(
        "auth credential login( getconnection( connect(",
        r"(?i)(?:auth[ =]{0,3}|credentials?|login|getconnection|connect)\(",
        rf"""(?:(?<!ial\()[^,()\n]{{1,200}}, ?)?{QUOTE}[^"'\\\n]{{1,80}}{QUOTE}, ?(?:some\()?"""
        rf"{_LITERAL}{QUOTE}[,)]",
    ),
    make_prefixed_detector(
        "authenticate( login( log_in( sign_in( signin( password( user( ::new( bind_s( pdo( wifi.begin(",
        r"(?i)(?:authenticate|log_?in|sign_?in|andpassword|"
        r"credential\]::new|create_(?:super)?user|bind_s|new pdo|wifi\.begin)\(",
        rf"""(?:[^,()\n]{{1,80}}, ?){{1,2}}(?!{QUOTE}[\w.+-]+@\w+\.){_LITERAL}{QUOTE}\)""",
    ),
    make_prefixed_detector(
        "hashpw( bcrypt. password_hash( createhmac( hmac.new( cookieparser( hash::make(",
        r"hashpw\(|bcrypt\.(?:hash|compare)(?:Sync)?\(|password_hash\(|hmac\.new\(|createHmac\(|cookieParser\(|Hash::make\(",
        rf"(?:(?<=Hmac\(){QUOTE}\w+{QUOTE}, ?|(?<!Hmac\())b?{_LITERAL}",
    ),
    Detector(
        "pass pwd secret apikey api_key .tochararray",
        r"""(?i)["'](?:\.tochararray|(?:\.equals\(| ===? )\$?[a-z_.]{0,16}(?:password|passwd|pwd|secret|api_?key))""",
        _find_literal_before,
    ),
    make_prefixed_detector(":0000:", r":[56]43[23]:", r"[\w*-]+:[\w*.-]+:([^\s\"\\]+)"),  # .pgpass
    make_prefixed_detector(
        "pin cvv cvc otp",
        r"(?i)[^a-z](?:pin|cvv|cvc|otp)[^a-z]",
        r"""(?:code|number|is|[ :="'\\]){0,8}(\d{3,8}(?:-\d{3}){0,2})(?![\w.])""",
    ),
)
