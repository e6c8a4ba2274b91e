"""What a query needs to know of English, beyond the endings that the index takes off."""

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can could d did
didn do does doesn doing don done during each for from had has have having he her here hers him his how i if
in into is isn it its just ll m many me more most much my no nor not of off on once only or other our out over
own re s same she should so some such t than that the their them then there these they this those through to
too under until up us ve very was we were what when where which while who whom whose why will with would you
your
"""
_IRREGULAR = """
begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught child/children
choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen feel/felt
find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given
go/goes/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known
leave/left lose/lost make/made mean/meant meet/met pay/paid person/people run/ran say/said see/saw/seen
sell/sold send/sent speak/spoke/spoken spend/spent take/took/taken teach/taught tell/told think/thought
throw/threw/thrown win/won write/wrote/written
"""
_MONTHS = "january february march april may june july august september october november december"

STOP_WORDS = frozenset(_STOP_WORDS.split())
FORMS = {word: forms.split("/") for forms in _IRREGULAR.split() for word in forms.split("/")}
MONTHS = _MONTHS.split()
