from django.apps import AppConfig

import sqlnb.django


class DeskConfig(AppConfig):
    name = "desk"

    def ready(self):
        Ticket = self.get_model("Ticket")
        self.teams = sqlnb.django.track(Ticket, model="teams", text="body", label="team")
        self.tags = sqlnb.django.track(
            Ticket, model="tags", text="body", label="tags.name", multilabel=True
        )
