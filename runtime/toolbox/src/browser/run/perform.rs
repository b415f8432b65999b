//! From an action to the code that does it.

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::data::check_size;
use super::page::{POLL, Page};
use super::report::Finding;
use super::visit::Memory;
use super::wait::Prompt;
use crate::browser::fault::Fault;
use crate::browser::plan::{Action, ExtractType, Step};

pub(super) struct Performer<'a> {
    pub(super) page: Page<'a>,
    pub(super) memory: &'a mut Memory,
}

impl Performer<'_> {
    pub(super) async fn perform(mut self, step: &Step) -> Result<Finding, Fault> {
        let driver = self.page.driver();
        if step.action.could_reveal() || step.tab.is_some() {
            self.memory.empty_typed_fields(driver).await;
        }
        if let Some(number) = step.tab {
            self.memory.tabs.switch(driver, number).await?;
        }
        let finding = self.act(&step.action).await?;
        let mut page = self.page.in_css();
        match &step.wait_for {
            Some((selector, limit)) => {
                if let Some(limit) = limit {
                    page.deadline = page.deadline.min(Instant::now() + *limit);
                }
                let shown = page.until(|| page.visible(selector)).await;
                if let Err(fault) = shown {
                    let mut fault = fault.after("it was done, but its wait");
                    fault
                        .message
                        .extend(finding.note.map(|note| format!("; {note}")));
                    return Err(fault);
                }
            }
            // The driver waits for a page that is loading, but not for one that is about to.
            None if step.action.may_navigate() => sleep(POLL).await,
            None => {}
        }
        Ok(finding)
    }

    async fn act(&mut self, action: &Action) -> Result<Finding, Fault> {
        let page = self.page;
        let named = |name: &Option<String>, usual: &str, value: Value| {
            let name = page.rounds.text(name.as_deref().unwrap_or(usual));
            let value = Some((name, value));
            Ok(Finding {
                value,
                ..Finding::default()
            })
        };
        let mut note = None;
        match action {
            Action::Navigate { url } => page.navigate(url).await?,
            Action::Back { steps } => page.back(steps.unwrap_or(1)).await?,
            Action::Refresh { hard } => page.refresh(*hard).await?,
            Action::Click {
                selector,
                click_type,
                ..
            } => note = page.click(selector, *click_type).await?,
            Action::Fill {
                selector,
                value,
                clear_first,
                press_enter,
            } => {
                let value = page.rounds.text(value);
                note = (page.fill(selector, &value, *clear_first, *press_enter)).await?;
            }
            Action::Select(select) => note = page.select(select).await?,
            Action::Hover { selector } => page.hover(selector).await?,
            Action::PressKey {
                keys,
                sequential,
                selector,
            } => {
                (page.press_keys(keys, *sequential, selector.as_deref())).await?;
            }
            Action::Scroll(scroll) => page.scroll(scroll).await?,
            Action::GetText(get) => {
                let text = page.get(get, ExtractType::Text).await?;
                return named(&get.extract_name, "extracted_text", text);
            }
            Action::GetHtml(get) => {
                let html = page.get(get, ExtractType::Html).await?;
                return named(&get.extract_name, "extracted_html", html);
            }
            Action::GetCookies {
                names,
                domain,
                extract_name,
            } => {
                let cookies = page.cookies(names.as_deref(), domain.as_deref()).await?;
                return named(extract_name, "cookies", cookies);
            }
            Action::SetCookies { cookies } => page.set_cookies(cookies).await?,
            Action::Screenshot(shot) => {
                let image = page.screenshot(shot).await?;
                // Before it is saved, where another tool could read it.
                page.inspect().await?;
                let saved = page.save(shot, image.clone()).await?;
                let image = (shot.return_base64 || saved.is_none()).then_some(image);
                image.iter().try_for_each(check_size)?;
                let value = saved.map(|path| ("screenshots".to_owned(), vec![path].into()));
                return Ok(Finding {
                    value,
                    image,
                    note: None,
                });
            }
            Action::Authenticate(login) => {
                note = page.authenticate(login, &mut self.memory.typed).await?
            }
            Action::UploadFile {
                selector,
                file_path,
                file_paths,
                ..
            } => {
                let paths = file_path.iter().chain(file_paths).collect();
                page.upload(selector, paths).await?;
            }
            Action::WaitForDownload(download) => {
                return named(
                    &None,
                    "downloads",
                    vec![page.download(download).await?].into(),
                );
            }
            Action::Wait(wait) => page.wait(&wait.condition().map_err(Fault::new)?).await?,
            Action::AwaitHuman(wait) => {
                let condition = wait.condition().map_err(Fault::new)?;
                let prompt = Prompt::human(action.message(), condition);
                page.await_person(&prompt).await?;
            }
            Action::AwaitKeypress { expected_key, .. } => {
                let prompt = Prompt::keypress(action.message(), expected_key.as_ref());
                page.await_person(&prompt).await?;
            }
            Action::AwaitBrowserEvent { wait_condition, .. } => {
                let prompt = Prompt::event(action.message(), wait_condition)?;
                page.await_person(&prompt).await?;
            }
            Action::Evaluate(call) => {
                let value = page.evaluate(call).await?;
                if call.return_value {
                    return named(&call.extract_name, "result", value);
                }
            }
            // Its rounds have run, and only its wait is left.
            Action::Loop(_) => {}
        }
        Ok(Finding {
            note,
            ..Finding::default()
        })
    }
}
