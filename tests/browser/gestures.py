"""Drags by mouse, by touch and by keyboard."""


def handle(studio, name):
    found = studio.page.get_by_role("slider", name=name, exact=True)
    found.scroll_into_view_if_needed()
    return found


def gesture(studio, how, name, across, down):
    """Take hold and move, wait while it is held, and then let go."""
    page, found = studio.page, handle(studio, name)
    box = found.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    way = [{"x": x + 5 * step * across, "y": y + 5 * step * down} for step in range(1, 9)]
    if how == "keyboard":
        key = "ArrowRight" if across else "ArrowDown"
        found.focus()
        for _ in range(6):
            page.keyboard.down(key)
        yield
        page.keyboard.up(key)
    elif how == "mouse":
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(**way[-1], steps=8)
        yield
        page.mouse.up()
    else:
        send = page.context.new_cdp_session(page).send
        send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
        for point in way:
            send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
        yield
        send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
