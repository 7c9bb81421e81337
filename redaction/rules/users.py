"""Login names in home directories, shell prompts and the output of common commands."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from redaction.lazy import compile_lazily
from redaction.rules.detector import (
    ALNUM,
    WORD_START,
    Detector,
    Finder,
    ScanPass,
    TriggerHit,
    find_run_start,
    get_line_prefix,
    make_enclosing_finder,
    make_match_finder,
)
from redaction.rules.hosts import find_host_after
from redaction.rules.placeholders import is_placeholder
from redaction.values import Detection
from redaction.words import is_ordinary_name

_LETTER = r"(?:[\w.@+-]|[\xc3-\xdf][\x80-\xbf]|[\xe4-\xed][\x80-\xbf]{2})"
_DIRECTORY = (
    rf"([\w-]{{1,64}}+(?=/)"
    rf"|{_LETTER}{{1,64}}+(?:(?: |%20){_LETTER}{{1,32}}+){{1,2}}(?=[/\\](?![nrt\"]\W|\"))|{_LETTER}{{1,64}}(?<!\.))"
)
_LINE_START = r"(?:(?<=[\n\"])|(?<=\\n))"
_LOGIN = r"([A-Za-z_][\w.-]{0,31}+)"
_SYSTEM_ACCOUNTS = frozenset(
    b"""
    shared public default linuxbrew runner node user username you me name all . .. git hg oauth2 x-access-token root
    admin postgres ubuntu ec2-user deploy app www-data nobody daemon vscode jenkins docker pi staff wheel
    adm backup bin conda cyrus ftp games gdm irc jovyan list lp mail man messagebus mysql news nginx operator proxy
    redis runneradmin sshd sync sys syslog system travis unknown uucp vagrant www assistant
""".split()
)
_PROMPT = compile_lazily(
    r"[\w.-]{1,64}+(?::[~/][^\n$#]{0,200}+[$#]|: ?~| [^\s\]]{1,80}+\][$#]| \S{1,80} [%$] | ~| MINGW| MSYS|'s password"
    r"|(?<=\d):\d{4,5}(?!\d))"
)
_REMOTE_NAMES = (b"ssh", b"scp ", b"sftp ", b"rsync ", b"mosh ")
_BARE_LOGIN = r"((?:[A-Z]{2,15}\\{1,2})?[a-z](?:[a-z0-9_-]|\.(?=\w)){2,31}+)(?![\w(\[@]|:aws)"
_REMOTE_COMMAND = compile_lazily(rf"{WORD_START}(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id) (?:[^\s\"]+ ){{0,6}}\Z")
_DOMAIN_ACCOUNT = compile_lazily(rf"(?<![\\/_])[A-Z][A-Z0-9-]{{2,15}}+\\++{_BARE_LOGIN}(?![\\.]\w)")
_PROCESS_OWNER = compile_lazily(rf"{_LINE_START}{_LOGIN}\+? +\d+ *\Z")
_FULL_PROCESS_OWNER = compile_lazily(rf"{_LINE_START}{_LOGIN}\+? +\d+ +\d+ +\d+ \S+ \Z")
_TOP_OWNER = compile_lazily(rf"\d {_LOGIN}\+? *\Z")
_SESSION_OWNER = compile_lazily(rf"{_LINE_START}{_LOGIN} *\Z")
_FILE_HOLDER = compile_lazily(rf"{_LINE_START}\S++ +\d++ +{_LOGIN} +\w{{1,5}} *\Z")
_SUDO_CALLER = compile_lazily(rf"{WORD_START}{_LOGIN}\Z")
_KEY_COMMENT = compile_lazily(rf"[\w@.-]++ AAAA[\w+/]++=* {_LOGIN}@")
_MAX_PUBLIC_KEY_BYTES = 1500
_OWNERS = compile_lazily(rf"[r-][w-][xsStT-][.+@]? +\d+ {_LOGIN} +(\1 )?")


@lru_cache(maxsize=4096)
def is_personal_login(login: bytes) -> bool:
    """Return whether `login` is not a system account, a placeholder or a file name."""
    is_file = login.endswith((b".js", b".ts", b".tsx", b".html"))
    return not (is_file or login.lower() in _SYSTEM_ACCOUNTS or is_placeholder(login))


def _is_distinctive_login(login: bytes) -> bool:
    """Filter for a context that can also precede a variable or a word."""
    return is_personal_login(login) and not is_ordinary_name(login)


def find_user_at_host(data: bytes, offset: int) -> Iterator[Detection]:
    """Yield the login and host around the `@` at `offset` in `data`, if it is in a prompt or a remote command."""
    start = find_run_start(data, offset, ALNUM + b"._-")
    login = data[start:offset]
    is_prompt = (
        data[offset + 1 : offset + 2].isalpha() and data[start - 1] not in b"/" and _PROMPT.match(data, offset + 1)
    )
    if login and (is_prompt or _is_in_remote_command(data, start)):
        if is_personal_login(login):
            yield start, offset, "user", login
        yield from find_host_after(data, offset + 1)


def _is_in_remote_command(data: bytes, start: int) -> bool:
    line = get_line_prefix(data, start, 120)
    # The substring tests are a hundred times faster than the pattern.
    return line.endswith(b" ") and any(map(line.__contains__, _REMOTE_NAMES)) and bool(_REMOTE_COMMAND.search(line))


def _find_owners(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find the owner in `ls -l` output, and the group if it has the same name."""
    for start, _ in hits:
        if (owners := _OWNERS.match(data, start + 6)) and is_personal_login(login := owners[1]):
            yield *owners.span(1), "user", login
            if owners[2]:
                yield owners.start(2), owners.end(2) - 1, "user", login


def _find_domain_accounts(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find the account in Windows' `DOMAIN\\account`."""
    for offset, _ in hits:
        account = _DOMAIN_ACCOUNT.match(data, find_run_start(data, offset, ALNUM + b"-"))
        if account and _is_distinctive_login(account[1]):
            yield *account.span(1), "user", account[1]


def _find_key_comments(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find the `login@host` that `ssh-keygen` appends to a public key."""
    for start, _ in hits:
        if comment := _KEY_COMMENT.match(data, start, start + _MAX_PUBLIC_KEY_BYTES):
            if is_personal_login(comment[1]):
                yield *comment.span(1), "user", comment[1]
            yield from find_host_after(data, comment.end())


def _make_preceding_login_finder(pattern: re.Pattern[bytes]) -> Finder:
    """Return a finder for the login in a match of `pattern` that ends where a hit starts."""

    def find_logins(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for offset, _ in hits:
            if (match := pattern.search(data, max(offset - 64, 0), offset)) and _is_distinctive_login(match[1]):
                yield *match.span(1), "user", match[1]

    return find_logins


def _make_detector(
    keywords: str, trigger: str, pattern: str, check: Callable[[bytes], bool] = is_personal_login
) -> Detector:
    return Detector(keywords, trigger, make_match_finder("user", pattern, check), finds_secrets=False)


DETECTORS = (
    _make_detector(
        "/home/ /users/",
        r"/(?:home|Users)/",
        rf"(?:(?<![\w.])|(?<=\\[nrt])|(?<=/[a-z])|(?<=/var|/usr|Data|port|/nfs|/mnt|data|/net)|(?<=-[IL]))/\w+/{_DIRECTORY}",
    ),
    _make_detector(
        "\\users\\ \\home\\ settings\\",
        r"(?i)\\(?:users|home|documents and settings)\\",
        rf"(?:(?<!\\)\\[\w ]+\\{{1,8}}+|\\[\w ]+(?:\\\\){{1,4}}+)(?!u[0-9a-fA-F]{{4}}){_DIRECTORY}",
    ),
    _make_detector(
        "-home- -users-",
        r"-(?:-home|-Users|-[a-z]-Users)-",
        r"-(?:-[a-z])?-\w+-((?:[\w.]|[\x80-\xff]){1,64}+)(?=-)",
    ),
    _make_detector(":/users/ /c/users/", r"(?::|/c)/users/", rf"(?:(?<=\b[A-Za-z]):|/c)/users/{_DIRECTORY}"),
    _make_detector("/users/", r"/(?:data|scratch|nfs|mnt)/users/", rf"/\w+/users/{_LOGIN}/"),
    _make_detector("──(", r"──\(", rf"──\({_LOGIN}㉿"),
    _make_detector(
        "/media/", r"/media/", rf"(?:(?<=/run)|(?<=[\s=])|(?<=\\n))(?<!GET )/media/(?!cdrom|usb){_LOGIN}(?=/[A-Z0-9])"
    ),
    _make_detector("wsl", r"wsl(?:\+|\.localhost/)", rf"[\w+./-]{{1,48}}?/home/{_DIRECTORY}"),
    _make_detector("logged", r"Logged in to ", rf"Logged in to \S+ (?:account|as) {_LOGIN}"),
    _make_detector("pytest-of- /var/mail/", r"pytest-of-|/var/mail/", rf"(?:pytest-of-|/var/mail/){_LOGIN}"),
    _make_detector("~", r"[ =]~[a-z][a-z0-9._-]{2,31}/", rf".~{_LOGIN}"),
    _make_detector("id=0", r"[ug]id=[0-9]{3,10}\(", rf"\w+=\d+\({_LOGIN}\)"),
    _make_detector("groups=0", r"groups=[0-9]{4,10}\(", rf"\w+=\d+\({_LOGIN}\)"),
    _make_detector(
        "user= logname= username=",
        r"(?:SUDO_USER|USER|LOGNAME|USERNAME)=",
        rf"{_LINE_START}\w+={_LOGIN}(?=[\r\n\"]|\\[rn])",
    ),
    _make_detector(
        "publickey password invalid session",
        r"(?:Accepted|Failed) (?:publickey|password) for |Invalid user |session (?:opened|closed) for user ",
        rf"(?:\w+ \w+ for (?:invalid )?(?:user )?|Invalid user (?=\S+ from )){_LOGIN}",
    ),
    _make_detector(
        "user logname login",
        r"""(?i)(?:user|user[_ ]?name|logname|login)[\\"']{0,2}(?:=|: ?)[\\"']{0,2}[a-z]""",
        rf"""(?i:[a-z]+(?:[_ ]name)?)[\\"']{{0,2}}(?:=|: ?)(?:\\?["'])?{_BARE_LOGIN}""",
        _is_distinctive_login,
    ),
    _make_detector(
        "user logged failures",
        r"(?:[Ii]nvalid|[Ii]llegal|[Uu]nknown|for|by|as|from|of|authenticating) user "
        r"|[Ll]ogged in as |User [a-z]|failures for ",
        rf"""(?:\w+ user|\w+ in as|failures for|User(?= \S+ (?:from|logged|not|has|is) )) (?:\\?["'])?{_BARE_LOGIN}""",
        _is_distinctive_login,
    ),
    _make_detector(
        "/user /staging/ /crontabs/",
        r"/(?:user|usercache|staging|crontabs)/[a-z]",
        rf"/\w+/{_BARE_LOGIN}(?<!\.js)(?<!\.ts)(?<!\.py)",
        _is_distinctive_login,
    ),
    _make_detector("account", r"Account Name:", rf"Account Name:(?:[ \t]|\\t)++{_LOGIN}"),  # Windows events
    _make_detector("user", r"  User [a-z]", rf"  User {_LOGIN}(?=\r?\n|\\n|\")"),  # ssh_config
    Detector("\\", r"[A-Z]\\{1,2}[a-mo-qsv-z]", _find_domain_accounts, finds_secrets=False, scan_pass=ScanPass.NUMBERS),
    Detector(
        "0.0",
        r" [0-9]\.[0-9] +[0-9]{1,2}\.[0-9] +[0-9]+ +[0-9]+ [?pt]",
        _make_preceding_login_finder(_PROCESS_OWNER),  # ps aux
        finds_secrets=False,
    ),
    Detector(  # ps -ef
        "00:00:00",
        r"(?:\?    |pts/[0-9]{1,3} |tty[0-9] ) +[0-9]{2}:[0-9]{2}:[0-9]{2} ",
        _make_preceding_login_finder(_FULL_PROCESS_OWNER),
        finds_secrets=False,
    ),
    Detector(  # top
        "0:00.00",
        r" 20   0 +[0-9.]+[mgt]? +[0-9]",
        _make_preceding_login_finder(_TOP_OWNER),
        finds_secrets=False,
    ),
    Detector(  # who, w and last
        "pts/0 tty0 ttys0 console",
        r"  (?:pts/[0-9]|ttys?[0-9]|console  )",
        _make_preceding_login_finder(_SESSION_OWNER),
        finds_secrets=False,
    ),
    Detector(  # lsof
        "reg dir chr fifo ipv0 unix",
        r" (?:REG|DIR|CHR|FIFO|IPv[46]|unix) +[0-9]",
        _make_preceding_login_finder(_FILE_HOLDER),
        finds_secrets=False,
    ),
    Detector("sudoers", r" is not in the sudoers", _make_preceding_login_finder(_SUDO_CALLER), finds_secrets=False),
    Detector("aaaa", r"(?:ssh-rsa|ssh-ed25519|nistp[0-9]{3}) AAAA", _find_key_comments, finds_secrets=False),
    _make_detector("(to", r"\(to [a-z]{1,32}\) ", rf"\(to \w+\) {_LOGIN} on "),  # su
    _make_detector("uid:", r"Uid: \(", rf"Uid: \( *\d+/ *{_LOGIN}\)"),  # stat
    _make_detector("chown", r"chown ", rf"chown (?:-\w+ )*{_LOGIN}[: ]", _is_distinctive_login),
    _make_detector("role", r"""role \\?"[a-z]""", rf"""role \\?"{_LOGIN}\\?" (?:does|is) not""", _is_distinctive_login),
    _make_detector("acct=", r"acct=", rf"""acct=\\?"{_LOGIN}"""),  # the Linux audit log
    _make_detector("uid=", r"uid=[A-Za-z]", rf"{WORD_START}uid={_LOGIN},(?i:ou|cn|dc|o)="),  # LDAP
    _make_detector(  # the replies of GitHub and GitLab
        "denied hi gitlab,",
        r"\.git denied to |Hi [A-Za-z0-9-]{1,39}! You|Welcome to GitLab, @",
        r"(?:\.git denied to |Hi (?=\S+ You.{1,3}ve successfully)|Welcome to GitLab, @)([\w-]++(?:\.[\w-]++)*+)",
    ),
    _make_detector(  # an AWS user, and the name of a role's session
        ":user/ :assumed-role/",
        r"[0-9]{4}:(?:user|assumed-role)/",
        r"\d+:(?:user|assumed-role(?=/[\w+=,.@-]++/))(?:/[\w+=,.@-]++(?=/))*+/([\w+=.-]++)(?<!\.)(?!@)",
        _is_distinctive_login,
    ),
    _make_detector("(uid=", r" by [a-z][a-z0-9._-]{1,31}\(uid=", rf" by {_LOGIN}"),
    _make_detector("sudo", r"sudo(?:\[[0-9]+\])?: +[a-z][a-z0-9._-]{1,31} : ", rf"\S+ +{_LOGIN}"),
    _make_detector("cron", r"(?:CRON|CROND|crond|crontab)\[[0-9]+\]: \(", rf"\S+ \({_LOGIN}\) [A-Z]"),
    _make_detector("[0", r"[0-9] - [a-z][a-z0-9._-]{1,31} \[[0-9]", rf"\d - {_LOGIN} \[\d\d/"),  # an access log
    _make_detector("[sudo]", r"\[sudo\] password for ", rf"\S+ password for {_LOGIN}"),
    Detector(  # macOS names the machine after its owner
        "s-macbook s-imac s-mac- s-mbp",
        r"s-(?:MacBook|iMac|Mac-|MBP)",
        make_enclosing_finder("user", rf"{WORD_START}(?<!\\)[A-Za-z]{{2,24}}s(?=-i?M)", 26),
        finds_secrets=False,
    ),
    Detector("rw- rwx r--", r"r[w-][xs-][r-][w-][xs-][r-][w-][xt-][.+@]? ", _find_owners, finds_secrets=False),
)
