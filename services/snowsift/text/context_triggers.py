"""These are the phrases that ConText reacts to, in lower case and not stemmed.

Commas separate the phrases of a list, `a|b` stands for either word, and `a|` for a word that may be left out.
A `.` stands for a comma, a full stop or either end of the sentence. The other marks are in `context_tokens`.
Where phrases start at the same word, the longest counts.
"""

from typing import NamedTuple

from snowsift.text.context_tokens import ZERO

FIELD_END = "¶"
"""This mark takes the place of a field's answer, or of a check box."""


class Triggers(NamedTuple):
    forward: str
    """These apply to what follows them."""
    backward: str
    """These apply to what comes just before them."""
    pseudo: str
    """These hold the words of a trigger or a stop without its meaning."""
    stops: str
    """These end a trigger's reach."""
    overrules: str = ""
    """These, before a mention, outweigh its heading."""
    suffixes: str = ""
    """These apply only to the word that they follow."""
    items: str = f"•, {FIELD_END}"
    """These end a trigger's reach, unless the trigger leads into the list that they divide."""
    leads: str = """
        : •, following|follows|these|for|of|as|including|include|includes|included :,
        symptoms|signs|any|having :"""
    """A colon mostly opens the next field of a form, but in these phrases it opens a list."""


_CONTRAST = "but, however, although, though, nevertheless, whereas, except, aside|apart from, other than"
_NEW_SUBJECT = "and|. he|she|they|we|i|it|there, and|. the| patient|pt"
_END = f".|;|•|-|)|{FIELD_END}"
_BE = "is|are|was|were|been|be|remains|remain|remained"
SEEN = (
    "seen|present|identified|noted|found|detected|observed|visualized|appreciated|evident|demonstrated|"
    "elicited|palpable|heard|reported|documented|recorded"
)
RELATIVE = (
    "mother|father|parent|parents|sister|sisters|brother|brothers|sibling|siblings|aunt|uncle|cousin|niece|"
    "nephew|grandmother|grandfather|grandparent|grandparents|son|daughter|wife|husband|spouse|mom|dad|"
    "relatives|roommate|friend|coworker"
)
_TELLS = (
    "reports|reported|states|stated|says|said|notes|noted|noticed|denies|denied|describes|called|brought|"
    "found|witnessed|feels|thinks|requests|requested|asks|asked"
)
_DEGREE = "significant|appreciable|substantial|notable|obvious|real|much|further|any|complete|adequate|"
_CHANGE = (
    "change|difference|increase|decrease|improvement|relief|reduction|progression|worsening|response|benefit"
)
_WHOLLY = "completely|entirely|fully|totally|definitely|definitively|reliably|confidently"
_CONTRAST_AGENT = "iv|intravenous|oral| contrast|gadolinium|dye"

_NEGATED = Triggers(
    forward=f"""
        no, not, without, w o|out, never, neither, nor, none of, nil, deny|denies|denied|denying,
        negative|neg for, free|absence|resolution|devoid of, free from, lack of, lacks|lacked|lacking,
        ruled|rules out, unremarkable for, fail|fails|failed to reveal|show|demonstrate|identify|detect,
        {_BE} negative for, pertinent|relevant|significant negatives, . neg, . negative|negatives|absent :,
        not present :, uninvolved by|with, clear of, sans, declines|declined any,
        {ZERO}, nothing to suggest|indicate,
        {ZERO} lymph| node|nodes|cores| are|were| positive for,
        nothing suggestive|suspicious|concerning of|for, unable to elicit|palpate|detect|appreciate""",
    backward=f"""
        {_BE} negative|absent|denied|excluded, {_BE} all|also|both negative|absent, ruled out, resolved,
        not {SEEN}, not be|been {SEEN}, no longer {SEEN}, unlikely, negative|neg|absent {_END}|x2|x3,
        {_BE} undetectable|nil|nonreactive, none {SEEN}, . he|she said|answered|replied no|{FIELD_END},
        . he|she|patient denies|denied it|them|this|these, disappeared, has|have|is|are gone {_END}""",
    suffixes=f"""
        -free, -negative, free {_END}|for|since|at|and|on|today|now|with|after|until|overnight,
        nil|none|denied|denies|undetectable|nonreactive {_END}, non reactive,
        negative|absent and|but|on|in|at|x|today|bilaterally|(, ( no|none|absent|denied|negative ),
        .|; no ., : 0 {_END}, x0, x 0, in {ZERO}""",
    pseudo=f"""
        no|without {_DEGREE} interval|clinical| {_CHANGE}, no evidence|sign|signs of improvement|response,
        no|without|incomplete|partial {_DEGREE} resolution of, no better|worse, not any| better|worse,
        not {_DEGREE} improve|improved|improving|relieve|relieved|help|helped|helping|respond|responded,
        not responding|changed|controlled, not|dissected|cut free of|from, no effect on, nil by|per,
        no|without {_DEGREE} interval|further growth|enlargement,
        no {_DEGREE} deterioration, no let up,
        no|without {_DEGREE} interval| changes in|to, not clear of,
        not only|necessarily|certain|sure|clear|unlike|uncommon|surprisingly|unexpectedly, gram negative,
        without difficulty|delay, without {_CONTRAST_AGENT}, w o {_CONTRAST_AGENT},
        without the| use|administration of {_CONTRAST_AGENT}, with|w and|or| without, with|w and|or| w o,
        . with and|or without, not rule|ruled out, not exclude|excluded, not otherwise specified,
        not elsewhere classified, not be|been|yet ruled out, not be|been excluded,
        to|must|should be ruled out, to|must be excluded,
        not resolved, not yet|completely|fully resolved, {_BE} negative for,
        whether or not, or not, not limited to, but not limited to, without limitation|limiting|prejudice,
        no|not later|earlier|less|more|fewer than, no doubt|matter|less,
        not be| {_WHOLLY} rule|ruled|exclude|excluded out|, not {_WHOLLY} be ruled|excluded out|,
        not|never {_WHOLLY}| tolerate|tolerated|tolerating|recover|recovered|healed|healing""",
    stops=f"""
        {_CONTRAST}, {_NEW_SUBJECT}, :, +, which, who, because, secondary|due|owing to, positive for,
        still, yet, cause|causes|source|etiology|reason|explanation of|for, and is|was|has|had|now|then,
        complains|complained|presents|presented|admits|endorses, c o, despite, therefore, instead,
        . with|so|resulting|leading|causing, and so|thus, for|given his|her, given the,
        pertinent positives, . pos,
        anything|treatment|therapy|medication|medications|antibiotics|given for""",
    overrules=f"{_CONTRAST}, +, positive|positives, reports|complains|admits|endorses, he|she|patient has",
    items=f"•, -, ;, {FIELD_END}",
)

_HISTORICAL = Triggers(
    forward="""
        history, hx, h o, pmh|pmhx|psh, fh|fhx, past medical|surgical, previous, previously, prior, former,
        formerly, status post, s p, remote, in the past, years|year ago, as a child, childhood,
        old, healed, ex, quit, used to smoke|drink|have|take|use, sequela|sequelae of""",
    backward=f"""
        years|year|months ago, in the past, history .|and, as a child, in childhood, • past : {FIELD_END}""",
    pseudo="""
        prior to, prior written|consent|notice|approval, history and physical|examination, history taking,
        social|natural history, history of present|presenting, history of the present,
        day|days|week|weeks|hour|hours history, in the past day|week|few|several|two|three|24|48,
        previous|prior study|studies|exam|examination|film|films|day|night|evening|week,
        year|years|yr|yrs|y|month|months|mo|week|weeks|wk|day|days|hour|hours|how old,
        old records|chart|notes|films|blood|enough|man|woman|age, ex vivo|lap|parte|officio,
        to|not quit""",
    stops=f"""
        {_CONTRAST}, ;, :, clinical|patient|interval|brief history, presents|presented|presenting, now, today,
        currently, admitted|transferred|referred, comes|came|coming, complains|complained|complaining,
        because, who, recent|new, and denies|denied""",
    overrules="now, today, currently, presents|presenting",
)

_HYPOTHETICAL = Triggers(
    forward="""
        if, unless, in case, in the event, as needed, prn, should he|she|you|they|there, should the patient,
        return|call|watch|monitor|observe for, return|call|watch|monitor also|immediately|back|closely for,
        return|call to|the the|office|clinic for, come back for, look out for,
        risk of|for, to prevent|avoid""",
    backward="should develop|occur|recur|arise, may|might|could develop|occur|recur|arise",
    pseudo="even if, if any ., if needed|necessary|possible|negative",
    stops="but, however, although, whereas, because, since",
    items="",
)

_OTHER_EXPERIENCER = Triggers(
    forward=f"family history|hx|member|members, family medical history, fh|fhx, {RELATIVE}",
    backward=f"""
        in his|her|the|a {RELATIVE}|family, in his|her|the|a maternal|paternal|patient {RELATIVE},
        :|-|•|( maternal|paternal| {RELATIVE} .|;|), • {RELATIVE} : {FIELD_END}""",
    pseudo=f"""
        per|by|with|to {RELATIVE}, per|by|with|to his|her|the {RELATIVE}, {RELATIVE} {_TELLS},
        per|by|with|to the patient {RELATIVE}, {RELATIVE} at bedside""",
    stops=f"{_CONTRAST}, ;, :, patient, and|. he|she, presents|presented, social|personal history",
    overrules="patient has|had|is|was|herself|himself, personal history",
)

TRIGGERS = {
    "negated": _NEGATED,
    "historical": _HISTORICAL,
    "hypothetical": _HYPOTHETICAL,
    "other_experiencer": _OTHER_EXPERIENCER,
}
