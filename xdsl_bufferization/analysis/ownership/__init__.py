"""Who must free each buffer, and where.

Ownership is a token. Invariant: at each point of a function, each allocation that it must free has
exactly one token, held by one `Root`, and any other root that may show it *keeps* that holder.

When a buffer flows into a block argument, a result of regions or a choice, the token moves with
it if the old name is needed no more. If not, the old root is a *lender*: it holds on to the token,
and counts as live for as long as those that keep it. Only where a lender goes out of scope before
its borrowers must the token be handed over, and only there may pointers have to be compared. A
root's flag never changes after its definition, so it is a constant or a single `i1`.

The steps: `scan` builds the `graph`; `groups` simplifies it and sets aside what is not ours to
free; `liveness` and `tokens` decide; `conventions` does that for each function, callees first.
"""
