import re

from playwright.sync_api import expect

from adaptation_studio.course import Course
from adaptation_studio.state.guide import lessons_of

LESSONS = lessons_of(Course())


def test_every_lesson_can_be_walked(studio):
    studio.visit().click("Guided lessons")
    opened = set()
    for lesson in LESSONS.values():
        studio.click(lesson.title)
        for number, step in enumerate(lesson.steps, 1):
            studio.sees(step.question)
            expect(studio.page).to_have_url(re.compile(f"lesson={lesson.key}&step={number}"))
            expect(studio.page.get_by_text(step.explanation)).to_have_count(0)
            choices = studio.page.get_by_role("group", name="Your prediction")
            choices.get_by_role("button").nth(step.answer - 1).click()
            if step.needs and step.needs not in opened:
                spend = studio.button(f"Spend {step.needs} to find out")
                expect(spend).to_be_visible()
                studio.sees(f"{4 - len(opened)} sealed")
                spend.click()
                opened.add(step.needs)
            studio.sees(f"As you predicted. {step.explanation}")
            expect(studio.page.get_by_text("In the link:")).to_have_count(0)
            studio.click("Next" if number < len(lesson.steps) else "More lessons")
    expect(studio.page.get_by_role("alert")).to_have_count(0)
    assert len(opened) == 4


def test_a_steps_link_sets_its_controls_and_a_wrong_prediction_is_told(studio):
    studio.page.set_viewport_size({"width": 390, "height": 800})
    studio.visit("lesson=updates&step=2").sees("step 2 of 2")
    expect(studio.page).to_have_url(re.compile("support=0.5"))
    studio.click("Yes")
    studio.sees("Not quite.")
    studio.sees("After 1,000 updates: zero is at")
    studio.click("To the plots")
    studio.page.wait_for_function("scrollY > 100")
    studio.button(re.compile("Status:")).click(trial=True)  # Nothing covers the chip.
    studio.click("Equations")
    studio.sees("H = XᵀX/n = [0.25, 0.5; 0.5, 1]")
