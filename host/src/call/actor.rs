super::words! {
    /// Who asks for a skill. Policy decides by this.
    pub enum Actor {
        /// A person who names the skill.
        Human = "human",
        /// A model that chose the skill.
        Model = "model",
        /// An autonomous agent. Rules for `model` apply unless it has its own.
        Agent = "agent",
        /// Program code.
        Application = "application",
        /// Another skill.
        Skill = "skill",
        /// A test or a replay.
        Harness = "harness",
    }
}

impl Actor {
    pub(crate) fn channel(self) -> &'static str {
        match self {
            Self::Human => "explicit-human",
            Self::Model => "implicit-model",
            Self::Agent => "implicit-agent",
            Self::Application => "programmatic-application",
            Self::Skill => "composed-skill",
            Self::Harness => "programmatic-harness",
        }
    }

    /// Whether this actor picks skills by relevance, and not by name.
    pub(crate) fn is_implicit(self) -> bool {
        matches!(self, Self::Model | Self::Agent)
    }
}
