"""Find the names of people and companies in Chinese, Japanese and Korean, which have no capital letters."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from redaction.names.lists import load_family_names

_HAN = r"[\u4e00-\u9fff々]"
_KANA = r"[\u3040-\u30ff]"
_KATAKANA = r"[\u30a1-\u30fc]"

_JAPANESE_NAME = rf"(?:{_HAN}{{1,6}}(?:[ 　]{_HAN}{{1,3}})?|{_KATAKANA}{{2,20}})"
_JAPANESE_PATTERNS = (
    rf"({_JAPANESE_NAME}|(?<![\u3041-\u3096])[\u3041-\u3096]{{2,4}}(?=さん|ちゃん|くん))"
    r"(?:さん|さま|様|氏|君|くん|ちゃん|先生|先輩|部長|課長|社長|係長|主任)",
    rf"(?:担当者?|同僚|上司|先輩|後輩|顧客|取引先|お客様|報告者|名前)[はのが：:]({_JAPANESE_NAME})",
    rf"(?:株式会社|有限会社|合同会社)[ 　]?((?:{_HAN}|{_KATAKANA}){{1,12}})",
    rf"((?:{_HAN}|{_KATAKANA}){{2,12}}(?:株式会社|銀行|商事|工業|精機|電機|製作所|製薬|証券|保険|病院|建設|物産|大学|社))",
    rf"({_JAPANESE_NAME})(?:の案件|様向け)",
    rf"(?<!{_HAN})([林森堀])[がともはに]",
    # Most family names end in one of these characters, and few other words do.
    rf"(?<!{_HAN})({_HAN}{{1,2}}[田藤村崎沢澤岡橋島井川]{_HAN}{{0,3}})",
)
_JAPANESE_COMMON_WORDS = (
    r"皆|客|仕|同|模|多|各|一|異|両|彼|たく|みな|皆さ|ユーザー?|開発者|担当者?|同僚|作者|管理者|.*会社|天井"
)

_CHINESE_NAME_TAGS = ("nr", "nrt", "nrfg")
_CHINESE_PLACE_AND_COMPANY_TAGS = ("ns", "nt")
# The tags of particles, prepositions, pronouns, conjunctions, adverbs, numerals and non-Chinese text.
CHINESE_FUNCTION_TAGS = ("u", "p", "r", "c", "d", "m", "q", "f", "x", "y", "eng")
_CHINESE_ROLE = "同事|客户|客戶|老板|老闆|经理|經理|领导|主管|朋友|同学|负责人|联系人|甲方|我叫"
_CHINESE_TITLE = "总|總|工|经理|經理|老师|老師|先生|女士|小姐|哥|姐|博士|主任"
_CHINESE_COMPANY = "公司|银行|銀行|集团|集團|科技|医院|醫院|证券|保险|大学|事务所|研究院|制药|物流|地产"
# The segmenter tags these as names.
_CHINESE_COMMON_WORDS = """
    中国 中文 英文 国内 海外 高亮 白屏 黑屏 花屏 卡住 卡死 卡顿 闪退 明白 高并发 高版本 高延迟
    任务 文本 文档 令牌 智谱 通义 阿里 阿里云 百炼 火山 豆包 腾讯 百度 谷歌 微软 苹果 小米
    华为 硅基 安装 安卓 白名单 黑名单 时长 常用 周期 终端 连不上 谢谢 东西 包里 云端 命令行 全屏
    全局 公钥 查不到 应用 计费 宿主 路由 向量 单元 方法 端口 明文 密文 后台 后端 上下文 回车
    沙箱 沙盒 高峰期 许可 阈值 新建 新开 容器 日志
"""

_KOREAN_PATTERNS = (
    r"(?<![가-힣])(?!고객|선생|사용자|개발자|여러분|관리자|날)"
    r"([가-힣]{2,4}) ?(?:님|씨|과장|대리|팀장|부장|차장|매니저)",
    r"(?:동료|담당자[는은]?|상사|고객사?) ([가-힣]{2,4}?)(?=[이가은는도와과의]?(?![가-힣]))",
)


class _TaggedWord(NamedTuple):
    start: int
    end: int
    word: str
    tag: str
    """The part of speech."""


def find_east_asian_names(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each name of a person or company in `text`. Spans may overlap."""
    for sentence in re.finditer(r"[^。！？\n]+", text):
        if re.search(_KANA, sentence[0]):
            spans = _find_japanese_names(sentence[0])
        elif re.search(_HAN, sentence[0]):
            spans = _find_chinese_names(sentence[0])
        else:
            spans = (match.span(1) for pattern in _KOREAN_PATTERNS for match in re.finditer(pattern, sentence[0]))
        yield from ((sentence.start() + start, sentence.start() + end) for start, end in spans)


def _find_japanese_names(text: str) -> Iterator[tuple[int, int]]:
    family_names = "|".join(name for name in load_family_names("ja_JP") if len(name) > 1)
    for pattern in (*_JAPANESE_PATTERNS, rf"((?:{family_names})[ 　]?{_HAN}{{0,3}})"):
        matches = re.finditer(pattern, text)
        yield from (match.span(1) for match in matches if not re.fullmatch(_JAPANESE_COMMON_WORDS, match[1]))


def _find_chinese_names(text: str) -> Iterator[tuple[int, int]]:
    import rjieba

    family_names = load_family_names("zh_CN") | load_family_names("zh_TW")
    common_words = _CHINESE_COMMON_WORDS.split()
    tokens, offset = [], 0
    for word, tag in rjieba.tag(text):
        tokens.append(_TaggedWord(offset, offset + len(word), word, tag))
        offset += len(word)
    for index, (start, end, word, tag) in enumerate(tokens):
        starts_like_name = word.lstrip("小老")[:1] in family_names or word[:2] in family_names
        if word in common_words:
            continue
        if tag in _CHINESE_PLACE_AND_COMPANY_TAGS or (tag in _CHINESE_NAME_TAGS and starts_like_name):
            yield start, _extend_chinese_name(tokens, index) if len(word) < 3 else end
        elif (
            starts_like_name
            and len(word) < 4
            and tag != "d"  # the adverb 都 is also a family name
            and re.search(rf"(?:{_CHINESE_ROLE})[是叫：]?\Z", text[max(start - 5, 0) : start])
        ):
            yield start, _extend_chinese_name(tokens, index)
        elif re.fullmatch(_CHINESE_COMPANY, word) and (first := _find_company_start(tokens, index)) < start:
            yield first, start
        elif word in family_names and not tag.startswith(CHINESE_FUNCTION_TAGS) and _has_title(text, start, end):
            yield start, end


def _has_title(text: str, start: int, end: int) -> bool:
    return text.endswith(("小", "老"), 0, start) or re.match(_CHINESE_TITLE, text[end : end + 2]) is not None


def _extend_chinese_name(tokens: list[_TaggedWord], index: int) -> int:
    """Return the end of the name at `index`. The segmenter splits a given name that its dictionary lacks."""
    start, end, _, _ = tokens[index]
    for _, token_end, word, tag in tokens[index + 1 : index + 3]:
        is_part = tag in _CHINESE_NAME_TAGS or (len(word) == 1 and not tag.startswith((*CHINESE_FUNCTION_TAGS, "v")))
        if token_end - start > 4 or not (is_part or end - start == 1):
            break
        end = token_end
    return end


def _find_company_start(tokens: list[_TaggedWord], index: int) -> int:
    """Return the start of the content words, at most two, that precede the company suffix at `index`."""
    start = tokens[index].start
    for token_start, _, word, tag in reversed(tokens[max(index - 2, 0) : index]):
        if tag.startswith(CHINESE_FUNCTION_TAGS) or tag == "v" or re.fullmatch(_CHINESE_ROLE, word):
            break
        start = token_start
    return start
