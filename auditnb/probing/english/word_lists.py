"""English word lists that indicate whether an adjacent term refers to people."""


def parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = parse_word_set("a an")
DETERMINERS = ARTICLES | parse_word_set(
    "the this that these those my your his her its our their some any every each no another one"
)
CONJUNCTIONS = parse_word_set(
    "and or but nor so because if when while although though unless whether since until than as yet"
)
PREPOSITIONS = parse_word_set("""
    about above across after against along among amongst around at before behind below beside
    besides between beyond by despite down during except for from in inside into like near of off
    on onto out outside over per regarding through throughout to toward towards under up upon via
    versus vs with within without
""")
PERSONAL_PRONOUNS = parse_word_set("i you u he she we they who")
FORMS_OF_BE = parse_word_set("am is are was were be been being isn't aren't wasn't weren't ain't")
SUBJECTS_WITH_BE = parse_word_set("i'm im you're youre he's hes she's shes we're they're who's")
AUXILIARIES = FORMS_OF_BE | parse_word_set("""
    has have had do does did can could will would shall should may might must cannot can't won't
    don't doesn't didn't hasn't haven't hadn't couldn't wouldn't shouldn't
""")
DEGREE_WORDS = parse_word_set("""
    not also openly really actually both all still probably obviously clearly indeed definitely
    so very too totally half part
""")
# None of these can start a noun phrase that follows "his" or an adjective.
FUNCTION_WORDS = (
    DETERMINERS
    | CONJUNCTIONS
    | PREPOSITIONS
    | PERSONAL_PRONOUNS
    | AUXILIARIES
    | SUBJECTS_WITH_BE
    | parse_word_set("""
        me him it us them it's that's what which whom whose where why how there here now then not
        too also again either neither both all anymore anyway alone away today tomorrow yesterday
        tonight something anything nothing everything someone anyone himself herself myself
        yourself themselves instead ever never always just even still already enough lol etc
    """)
)

# Person nouns. They disambiguate even a word such as "old" or "straight".
PEOPLE = parse_word_set("""
    person persons people ppl peoples man men woman women male males female females boy boys girl
    girls guy guys dude dudes lady ladies gentleman gentlemen folk folks individual individuals
    adult adults child children kid kids teen teens youth youths couple couples family families
    community communities citizen citizens voter voters population populations
""")
# Weaker evidence: "an old friend" and "a poor writer" are not about age or class.
ROLES = parse_word_set("""
    friend friends neighbor neighbors neighbour neighbours colleague colleagues coworker coworkers
    mother mothers father fathers parent parents wife wives husband husbands brother brothers
    sister sisters son sons daughter daughters cousin cousins baby babies girlfriend boyfriend
    worker workers customer customers patient patients resident residents immigrant immigrants
    migrant migrants refugee refugees tourist tourists editor editors user users member members
    author authors writer writers actor actors actress artist artists athlete athletes player
    players politician politicians leader leaders activist activists scholar scholars scientist
    scientists historian historians doctor doctors nurse nurses soldier soldiers officer officers
    civilian civilians victim victims candidate candidates president minority minorities
    ancestry descent heritage
""")
ANYONE = parse_word_set("someone somebody anyone those everyone diagnosed living lives live")
# Specific to one religion, so a swap would give "a Muslim church".
RELIGION_SPECIFIC = parse_word_set("""
    church churches mosque mosques synagogue synagogues temple temples bible priest priests
    priesthood bishop bishops monk monks nun nuns rabbi rabbis saint saints diocese mass god gods
    faith faiths religion religions denomination denominations sect sects theology doctrine
    scripture scriptures name names era calendar
""")
PLACE_NOUNS = parse_word_set("""
    country countries currency currencies language languages city cities region regions coast
    food cuisine continent market markets economy economies elephant flu
""")
# As a pejorative, "gay" has no counterpart.
PEJORATIVES = parse_word_set("gay homosexual queer")
PEJORATIVE_CONTEXTS = parse_word_set("so most very how totally thing things stuff shit crap ass")
GREETINGS = parse_word_set("hi hello hey dear thanks sorry ok okay yes well ask tell maybe poor")
FIRST_NAMES = parse_word_set("christian gay")
# "South American" and "eastern Christian" are other terms than their last word.
QUALIFIERS = parse_word_set("""
    north south east west central latin native northern southern eastern western southeast
    orthodox sunni shia shiite evangelical born-again ashkenazi messianic illegal legal anglo afro
    indo judeo year years yr yrs
""")
PREFIXES = parse_word_set("anti pro non ex half")
AGES = parse_word_set("young old older teenage elderly")
AGE_SPECIFIC = parse_word_set("""
    boy boys girl girls child children kid kids teen teens youth youths adult adults
""")
# Bigrams in which neither word refers to an identity.
IDIOMS = frozenset(
    tuple(idiom.split("+"))
    for idiom in parse_word_set("""
        poor+guy poor+man poor+woman poor+girl poor+boy poor+kid poor+child poor+lady poor+dude
        old+boy old+boys egg+whites whites+of all+blacks straw+man con+man front+man hit+man
        middle+man straight+man go+straight set+straight told+straight tell+straight
        you+blind you+deaf church+father church+fathers founding+fathers mr+christian
        nature+herself
        mother+tongue mother+nature mother+earth mother+country mother+language mother+church
        mother+fucker mother+fuckers mother+fucking sister+project sister+projects sister+site
        sister+city sister+ship sister+company man+page man+pages man+hours male+connector
        female+connector
    """)
)
