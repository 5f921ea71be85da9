from bot.app.wording.titles import title


def test_an_addon_without_a_title_goes_by_its_name():
    assert (title("vpc-cni"), title("adot")) == ("VPC CNI", "adot")
