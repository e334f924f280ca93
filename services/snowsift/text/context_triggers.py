"""These are the phrases that ConText reacts to, in lower case and not stemmed.

Commas separate the phrases of a list, and `a|b` stands for either word. A `.` stands for a comma, a full stop
or the end of the sentence. Where phrases start at the same word, the longest counts.
"""

from typing import NamedTuple


class Triggers(NamedTuple):
    forward: str
    """These apply to what follows them."""
    backward: str
    """These apply to what comes just before them."""
    pseudo: str
    """These hold the words of a trigger or a stop without its meaning."""
    stops: str
    """These end a trigger's reach."""


_CONTRAST = "; , but, however, although, though, nevertheless, whereas, except, aside|apart from, other than"
_NEW_SUBJECT = "and|. he|she|they|we|i|it|there, and|. the patient"
# A colon mostly opens the next field of a form, but after these words it opens a list.
_LIST_COLON = "following|follows|these|for|of|including|include|includes|included|symptoms|signs :"
_BE = "is|are|was|were|been|be|remains|remain|remained"
_SEEN = (
    "seen|present|identified|noted|found|detected|observed|visualized|appreciated|evident|demonstrated|"
    "elicited|palpable|heard|reported|documented|recorded"
)
_RELATIVE = (
    "mother|father|parent|parents|sister|sisters|brother|brothers|sibling|siblings|aunt|uncle|cousin|niece|"
    "nephew|grandmother|grandfather|grandparent|grandparents|son|daughter|wife|husband|spouse|mom|dad|"
    "relatives|roommate|friend|coworker"
)
_TELLS = (
    "reports|reported|states|stated|says|said|notes|noted|noticed|denies|denied|describes|called|brought|"
    "found|witnessed|feels|thinks|requests|requested|asks|asked"
)

NEGATED = Triggers(
    forward=f"""
        no, not, without, w o, never, neither, nor, none of, deny|denies|denied|denying, negative|neg|ve for,
        free|absence|resolution|devoid of, lack of, lacks|lacked|lacking, ruled|rules out, unremarkable for,
        fail|fails|failed to reveal|show|demonstrate|identify|detect, {_BE} negative for""",
    backward=f"""
        {_BE} negative|absent|denied|excluded, {_BE} all|also|both negative|absent, ruled out, resolved,
        not {_SEEN}, not be|been {_SEEN}, no longer {_SEEN}, unlikely, negative|absent .,
        : no|none|negative|neg|absent|denied|denies|never .|;, : not {_SEEN}""",
    pseudo=f"""
        no|without change|increase|decrease, no|without interval|significant change, + ve,
        not only|necessarily|certain|sure|clear, gram negative, without difficulty|contrast|delay,
        without iv|intravenous|oral contrast, with and|or without, not rule|ruled out, not exclude|excluded,
        not be|been|yet ruled out, not be|been excluded, to|must|should be ruled out, to|must be excluded,
        not resolved, not yet|completely|fully resolved, {_BE} negative for,
        whether or not, or not, not limited to, but not limited to, without limitation|limiting|prejudice,
        no|not later|earlier|less|more|fewer than, no doubt|matter, {_LIST_COLON}""",
    stops=f"""
        {_CONTRAST}, {_NEW_SUBJECT}, :, which, who, because, secondary|due to, positive for, still, yet,
        cause|causes|source|etiology|reason|explanation of|for, and is|was|has|had|now|then,
        complains|complained|presents|presented|admits|endorses""",
)

HISTORICAL = Triggers(
    forward="""
        history, hx, h o, pmh|pmhx|psh, fh|fhx, past medical|surgical, previous, previously, prior, former,
        formerly, status post, s p, remote, in the past, years|year ago, as a child, childhood,
        old, healed, ex, quit, used to smoke|drink|have|take|use, sequela|sequelae of""",
    backward="years|year|months ago, in the past, history .|and, as a child, in childhood",
    pseudo=f"""
        prior to, prior written|consent|notice|approval, history and physical|examination, history taking,
        social|natural history, history of present|presenting, history of the present,
        day|days|week|weeks|hour|hours history, in the past day|week|few|several|two|three|24|48,
        previous|prior study|studies|exam|examination|film|films|day|night|evening|week, {_LIST_COLON},
        year|years|yr|yrs|y|month|months|mo|week|weeks|wk|day|days|hour|hours|how old,
        old records|chart|notes|films|blood|enough|man|woman|age, ex vivo|lap|parte|officio,
        to|not quit""",
    stops=f"""
        {_CONTRAST}, :, clinical|patient|interval|brief history, presents|presented|presenting, now, today,
        currently, admitted|transferred|referred, comes|came|coming, complains|complained|complaining,
        because, who, recent|new, and denies|denied""",
)

HYPOTHETICAL = Triggers(
    forward="""
        if, unless, in case, in the event, as needed, prn, should he|she|you|they|there, should the patient,
        return|call|watch|monitor|observe for, return|call|watch|monitor also|immediately|back|closely for,
        return|call to|the the|office|clinic for, come back for, look out for,
        risk of|for, to prevent|avoid""",
    backward="should develop|occur|recur|arise, may|might|could develop|occur|recur|arise",
    pseudo=f"even if, if any ., if needed|necessary|possible|negative, {_LIST_COLON}",
    stops="but, however, although, whereas, because, since",
)

OTHER_EXPERIENCER = Triggers(
    forward=f"family history|hx|member|members, family medical history, fh|fhx, {_RELATIVE}",
    backward=f"in his|her|the|a {_RELATIVE}|family, in his|her|the|a maternal|paternal|patient {_RELATIVE}",
    pseudo=f"""
        per|by|with|to {_RELATIVE}, per|by|with|to his|her|the {_RELATIVE}, {_RELATIVE} {_TELLS},
        per|by|with|to the patient {_RELATIVE}, {_RELATIVE} at bedside, {_LIST_COLON}""",
    stops=f"{_CONTRAST}, :, patient, and|. he|she, presents|presented, social|personal history",
)
