//! What an admin sees in psql: the explanations, the views, and the manual's own examples.

mod demand;
mod diagrams;
mod guides;
mod links;
mod reference;
mod why;
