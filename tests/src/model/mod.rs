mod history;
mod scripted;
