//! Approvals and questions at the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, LazyLock};

use tokio::sync::{Mutex, oneshot};

use super::{Answer, ApprovalRequest, Approver, Asker, CheckedCall, Decision, Question};
use crate::printable::Printable;
use crate::tool::ToolError;

/// Asks at the terminal, and denies when there is none. It is an [`Approver`], which asks y/n, and an
/// [`Asker`], for which an empty line declines.
///
/// It reads standard input and writes to standard error, one question at a time, with control
/// characters escaped. When a question times out, the next line typed is thrown away, so that a late
/// "y" approves nothing.
///
/// ```
/// let terminal = tooldef::guard::TerminalApprover::new();
/// let builder = tooldef::ToolManager::builder().approver(terminal).asker(terminal);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TerminalApprover;

impl TerminalApprover {
    /// An approver for this process's terminal.
    pub fn new() -> Self {
        Self
    }
}

impl Approver for TerminalApprover {
    async fn decide(&self, request: ApprovalRequest) -> Result<Decision, ToolError> {
        let Some(terminal) = terminal() else {
            return Ok(Decision::deny(
                "it needs a person's approval, and there is no terminal to ask at.",
            ));
        };
        Ok(terminal
            .ask(&prompt(request.question(), request.call()))
            .await?)
    }
}

impl Asker for TerminalApprover {
    async fn answer(&self, question: Question) -> Result<Answer, ToolError> {
        let Some(terminal) = terminal() else {
            return Ok(Answer::decline(
                "it needs a person's answer, and there is no terminal to ask at.",
            ));
        };
        let prompt = match question.problem() {
            Some(problem) => format!("{}\n", Printable(problem)),
            None => {
                let form = question.form().to_string();
                format!(
                    "{}  answer:    {}\n",
                    prompt(question.text(), question.call()),
                    Printable(&form)
                )
            }
        };
        let read = |line: &str| match line {
            "" => Some(Answer::decline("the user gave no answer.")),
            line => Some(Answer::new(line)),
        };
        Ok(terminal.read(&prompt, "Answer: ", read).await?)
    }
}

/// There is one terminal, however many managers use it.
fn terminal() -> Option<&'static Terminal> {
    static TERMINAL: LazyLock<Terminal> = LazyLock::new(|| {
        Terminal::new(
            |line| io::stdin().read_line(line),
            |text| _ = io::stderr().write_all(text.as_bytes()),
        )
    });
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| &*TERMINAL)
}

fn prompt(question: &str, call: &CheckedCall) -> String {
    let facts = [
        ("tool", call.name()),
        ("arguments", call.arguments().as_str()),
    ];
    let caller = call.caller().map(|caller| ("caller", caller));
    let mut prompt = format!("\n{}\n", Printable(question));
    for (label, text) in facts.into_iter().chain(call.inputs()).chain(caller) {
        prompt += &format!("  {:<10} {}\n", format!("{label}:"), Printable(text));
    }
    prompt
}

type ReadLine = dyn Fn(&mut String) -> io::Result<usize> + Send + Sync;

/// A line that a thread is waiting for. `None` in it is the end of input.
type Reading = oneshot::Receiver<Option<String>>;

struct Terminal {
    read_line: Arc<ReadLine>,
    show: Box<dyn Fn(&str) + Send + Sync>,
    /// Locked for the length of a question. Holds the read that a withdrawn question left behind.
    reading: Mutex<Option<Reading>>,
}

impl Terminal {
    fn new(
        read_line: impl Fn(&mut String) -> io::Result<usize> + Send + Sync + 'static,
        show: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        Self {
            read_line: Arc::new(read_line),
            show: Box::new(show),
            reading: Mutex::new(None),
        }
    }

    async fn ask(&self, prompt: &str) -> io::Result<Decision> {
        let read = |line: &str| match line.to_lowercase().as_str() {
            "y" | "yes" => Some(Decision::approve()),
            "" | "n" | "no" => Some(Decision::deny("the user said no.")),
            _ => None,
        };
        self.read(prompt, "Allow? [y/N] ", read).await
    }

    /// Shows `prompt`, and then `cue` before each line until `read` takes one.
    async fn read<T>(
        &self,
        prompt: &str,
        cue: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> io::Result<T> {
        let mut reading = self.reading.lock().await;
        if let Some(stale) = &mut *reading {
            if stale.is_empty() {
                (self.show)("\nThat question was withdrawn. Press Enter for the next one. ");
            }
            _ = stale.await;
            *reading = None;
        }
        (self.show)(prompt);
        loop {
            (self.show)(cue);
            let line = reading.insert(self.start_reading()?).await;
            *reading = None;
            if let Some(answer) = read(line.ok().flatten().unwrap_or_default().trim()) {
                return Ok(answer);
            }
        }
    }

    /// Not on tokio's blocking pool, where a read that nobody answers would keep the runtime from shutting down.
    fn start_reading(&self) -> io::Result<Reading> {
        let (sender, reading) = oneshot::channel();
        let read_line = self.read_line.clone();
        std::thread::Builder::new()
            .name("tooldef-terminal".into())
            .spawn(move || {
                let mut line = String::new();
                _ = sender.send(
                    read_line(&mut line)
                        .is_ok_and(|read| read > 0)
                        .then_some(line),
                );
            })?;
        Ok(reading)
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::{Mutex, mpsc};
    use std::task::{Context, Waker};

    use super::*;

    fn terminal() -> (Terminal, mpsc::Sender<&'static str>, Arc<Mutex<String>>) {
        let (keyboard, typed) = mpsc::channel::<&str>();
        let (typed, screen) = (Mutex::new(typed), Arc::new(Mutex::new(String::new())));
        let shown = screen.clone();
        let terminal = Terminal::new(
            move |line| {
                line.push_str(typed.lock().unwrap().recv().unwrap_or_default());
                Ok(line.len())
            },
            move |text| shown.lock().unwrap().push_str(text),
        );
        (terminal, keyboard, screen)
    }

    #[tokio::test]
    async fn questions_come_one_at_a_time_and_only_yes_approves() {
        let (terminal, keyboard, screen) = terminal();
        ["what?\n", " YES\n", "\n"]
            .into_iter()
            .for_each(|line| keyboard.send(line).unwrap());
        drop(keyboard);
        let (first, second, third) =
            tokio::join!(biased; terminal.ask("A "), terminal.ask("B "), terminal.ask("C "));
        let no = Decision::deny("the user said no.");
        assert_eq!(
            [first.unwrap(), second.unwrap(), third.unwrap()],
            [Decision::approve(), no.clone(), no]
        );
        assert_eq!(
            *screen.lock().unwrap(),
            "A Allow? [y/N] Allow? [y/N] B Allow? [y/N] C Allow? [y/N] "
        );
    }

    #[tokio::test]
    async fn a_late_yes_does_not_approve_the_next_question() {
        let (terminal, keyboard, _) = terminal();
        assert!(
            pin!(terminal.ask("A "))
                .poll(&mut Context::from_waker(Waker::noop()))
                .is_pending()
        );
        keyboard.send("y\n").unwrap();
        keyboard.send("n\n").unwrap();
        assert_eq!(
            terminal.ask("B ").await.unwrap(),
            Decision::deny("the user said no.")
        );
    }
}
