from ..check import Check


def spread(op, input, *args, unbiased=None, **kwargs):
    """The older overloads of var and std say `unbiased` for a correction of 1 or 0."""
    if args and isinstance(args[0], bool):
        unbiased, args = args[0], ()
    elif len(args) > 1:
        args = (args[0], int(args[1]), *args[2:])
    if unbiased is not None:
        kwargs["correction"] = int(unbiased)
    return op(input, *args, **kwargs)


CHECKS = [
    *(Check(op, exact=True) for op in ("amax", "amin")),
    *(
        Check(op, [f"{op}.reduction_with_dim", f"{op}.reduction_no_dim"], exact=True)
        for op in ("max", "min")
    ),
    *(Check(op, call=spread) for op in ("var", "std")),
]
