"""The upgrader: carrying approved plans out.

Start at `upgrader`. It first asks the gates that need no read, so a plan that waits on stored state
makes no call to EKS and no write. It then makes one read at a time while no gate objects, and asks
once more before it sends.

A step writes its run, and not its plan (`recorder`). A start also depends on the plan, the controls
and the `worsening` item as they were read. Every change to a hold writes the controls, and every
poll that sees something turn worse writes that item, so no start can overlook either.
"""
