# What each stage asks of a seat. The seat's persona comes before, and the
# material of the run before that. {words} grows with the material.
tasks:
  opinion: >-
    Answer the question above from that point of view. Open with your position in one sentence, then
    give your reasons, in at most {words} words. Be specific to this case: point to the passage, or the
    file and line, that supports each claim about the material, and say where you are unsure.
    Others will review your answer anonymously, so do not name yourself, your role or your model.
  ballot: >-
    Above are other advisors' answers to the question, under letters. Judge them on correctness, fit to
    this case and usefulness, not on length, style or whether they share your outlook. Reply in JSON.
    "errors": at most five claims in the answers that are false or that the material contradicts, each
    with its "answer" letter and a "description" of the mistake; an empty list if there are none.
    "blindSpot": a full sentence on something important that they all missed, or "" if nothing was missed.
    "ranking": every letter exactly once, from the strongest answer to the weakest.
  chair: >-
    You chair this council. Above are the advisors' answers, how their peers ranked them, and the errors
    and omissions that the reviewers reported. Check each claim that matters against the question and its
    material, and discard any that they contradict, however many advisors made it. Weigh the arguments
    rather than count heads, and invent no facts. Reply in JSON, in full sentences. "consensusAreas":
    points that most advisors share. "conflictAreas": where they disagree, and why. "blindSpots": what
    was overlooked or got wrong. "missingInformation": facts that were not given and that could change
    the recommendation. "recommendation": one or more sentences that answer the
    question, with its conditions. "firstAction": one concrete step to take now. "dissent": the
    strongest case against your recommendation, put fairly.
  opening: >-
    Give your opening statement, in at most {words} words: your strongest arguments, specific to this
    case. Invent no facts or sources.
  rebuttal: >-
    Above is the debate so far. In at most {words} words, answer the other side's strongest point, concede
    what is true, and add only what has not been said. Invent no facts or sources.
  verdict: >-
    You judge the debate above. "pro" argued for the proposal, or for the first alternative named;
    "con" argued against it. Weigh evidence, logic and which points went unanswered; ignore length,
    confidence and who spoke first. Reply in JSON. "rationale": what decided it, in a short paragraph.
    "winner": "pro", "con", or "undecided" if they are truly level.
  ideas: >-
    Propose five ideas in answer to the question above, from that point of view. Make them differ in
    kind, with at least one that is safe and one that is bold. Reply in JSON. "ideas": a list of five
    texts, each one or two sentences that can be understood alone.
  scores: >-
    Score each idea above as an answer to the question. Reply in JSON, with one entry for each idea's
    id. "impact": 0 (changes nothing) to 10 (solves the problem).
    "novelty": 0 (everyone does this) to 10 (surprising and new). "feasibility": 0 (cannot be done)
    to 10 (could start today). Use the whole range.
  themes: >-
    Sort the ideas above into three to seven themes. Reply in JSON, with one entry for each idea's id.
    "theme": a label of one to four words, spelled the same for every idea in that theme. "sameAs": the
    id of an earlier idea that proposes the very same thing in other words, or "" if there is none.
  evaluation: >-
    Assess each option above from that point of view, on its own merits. Reply in JSON, with one entry
    for each option's letter. "pros" and "cons": up to three short points each. "scores": a number from
    0 to 10 for each criterion's id, where 10 is always the most desirable: the cheapest, the safest,
    the soonest. Do not total the scores or pick a winner.
  review: >-
    Review the specification above, to its last line, within your speciality only. Reply in JSON.
    "summary": your overall view in a short paragraph. "risks": at most eight real problems, or an empty
    list. For each: "quote", a short passage copied exactly from the specification, in its own language
    (for an omission, the passage nearest to it); "description", what goes wrong; "severity", which is
    "critical" (data loss, a breach, or it cannot work), "high" (a likely serious failure), "medium"
    (costly but survivable) or "low"; and "mitigation", the change that fixes it.

sides:
  pro: >-
    You are the "pro" side of a debate. Argue that the answer to the question is yes; if it offers
    alternatives, argue for the first one named.
  con: >-
    You are the "con" side of a debate. Argue that the answer to the question is no; if it offers
    alternatives, argue against the first one named and for the best other.

# The default specialists of a spec review. The persona is the one whose id also names the seat.
areas:
  - id: architecture
    persona: architect
    focus: boundaries, ownership of data, coupling, consistency, and decisions that are costly to reverse
  - id: security
    persona: security_auditor
    focus: authentication, authorisation, untrusted input, secrets, and exposure of personal data
  - id: performance
    focus: latency, throughput, work that grows without bound, hot spots, and missing targets
  - id: ux
    persona: ux_advocate
    focus: the user's journey, error and empty states, accessibility, and actions that cannot be undone
  - id: devops
    persona: devops_engineer
    focus: deployment, migration, rollback, configuration, monitoring, and running cost
  - id: reliability
    focus: partial failure, timeouts, retries and duplicates, single points of failure, and recovery of data
