# Six agents around the planner, guided by the model.
name: team
